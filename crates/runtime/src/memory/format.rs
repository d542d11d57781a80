//! Image formats: which exist, which we support, and how a colour becomes a pixel.

use super::ImageType;
use crate::{Result, error};
use Channel::{Float, Signed, Snorm, Unorm, Unsigned};

/// An image format, as the API's `cl_channel_order` and `cl_channel_type`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Format {
    pub order: u32,
    pub channel_type: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Channel {
    Snorm,
    Unorm,
    Signed,
    Unsigned,
    Float,
}

const UNORM_INT8: u32 = 0x10D2;
const UNORM_INT16: u32 = 0x10D3;
const FLOAT: u32 = 0x10DE;

/// The channel types whose channels are whole bytes, with the size of one.
const CHANNELS: [(u32, Channel, usize); 12] = [
    (0x10D0, Snorm, 1),
    (0x10D1, Snorm, 2),
    (UNORM_INT8, Unorm, 1),
    (UNORM_INT16, Unorm, 2),
    (0x10D7, Signed, 1),
    (0x10D8, Signed, 2),
    (0x10D9, Signed, 4),
    (0x10DA, Unsigned, 1),
    (0x10DB, Unsigned, 2),
    (0x10DC, Unsigned, 4),
    (0x10DD, Float, 2),
    (FLOAT, Float, 4),
];

/// Which channel types an order goes with.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Any,
    EightBit,
    NotInteger,
    Depth,
    Srgb,
}

/// The supported orders, with the colour's components in the order that they are stored.
const ORDERS: [(u32, Class, &[usize]); 13] = [
    (0x10B0, Class::Any, &[0]),               // R
    (0x10B1, Class::Any, &[3]),               // A
    (0x10B2, Class::Any, &[0, 1]),            // RG
    (0x10B3, Class::Any, &[0, 3]),            // RA
    (0x10B5, Class::Any, &[0, 1, 2, 3]),      // RGBA
    (0x10B6, Class::EightBit, &[2, 1, 0, 3]), // BGRA
    (0x10B7, Class::EightBit, &[3, 0, 1, 2]), // ARGB
    (0x10C3, Class::EightBit, &[3, 2, 1, 0]), // ABGR
    (0x10B8, Class::NotInteger, &[0]),        // INTENSITY
    (0x10B9, Class::NotInteger, &[0]),        // LUMINANCE
    (0x10BD, Class::Depth, &[0]),             // DEPTH
    (0x10C1, Class::Srgb, &[0, 1, 2, 3]),     // sRGBA
    (0x10C2, Class::Srgb, &[2, 1, 0, 3]),     // sBGRA
];

/// A supported format, looked up.
struct Layout {
    class: Class,
    components: &'static [usize],
    channel: Channel,
    channel_bytes: usize,
}

impl Format {
    /// The formats for images of `image_type`, which kernels may write if `written`.
    pub fn supported(image_type: ImageType, written: bool) -> Vec<Format> {
        let with_order = |order| CHANNELS.map(|(channel_type, ..)| Format { order, channel_type });
        let all = ORDERS.iter().flat_map(|&(order, ..)| with_order(order));
        let usable =
            |layout: Layout| layout.suits(image_type) && !(written && layout.class == Class::Srgb);
        all.filter(|format| format.layout().is_some_and(usable)).collect()
    }

    /// The size of a pixel, if the format is supported for `image_type`.
    pub(super) fn pixel_bytes(self, image_type: ImageType) -> Result<u64> {
        match self.layout() {
            Some(layout) if layout.suits(image_type) => {
                Ok((layout.components.len() * layout.channel_bytes) as u64)
            }
            None if !self.is_unsupported_but_valid() => {
                Err(error!(InvalidImageFormatDescriptor, "{self:x?} is not a format"))
            }
            _ => Err(error!(ImageFormatNotSupported, "{self:x?} is not supported")),
        }
    }

    pub(super) fn is_depth(self) -> bool {
        self.layout().is_some_and(|layout| layout.class == Class::Depth)
    }

    /// Whether an image of this format may be a view of one of the `other`.
    pub(super) fn can_view(self, other: Format) -> bool {
        let alike = |(a, b): (Layout, Layout)| {
            a.components == b.components
                && a.class != Class::NotInteger
                && b.class != Class::NotInteger
        };
        let alike = self == other || self.layout().zip(other.layout()).is_some_and(alike);
        self.channel_type == other.channel_type && alike
    }

    /// The pixel for a colour of floats or integers, as `write_image` would store it.
    pub(super) fn pack(self, colour: &[u32]) -> Vec<u8> {
        let Some(layout) = self.layout() else { return Vec::new() };
        let channel = |&component: &usize| {
            let gamma = layout.class == Class::Srgb && component < 3;
            let bits = crate::os::with_default_floats(|| layout.convert(colour[component], gamma));
            bits.to_le_bytes().into_iter().take(layout.channel_bytes)
        };
        layout.components.iter().flat_map(channel).collect()
    }

    fn layout(self) -> Option<Layout> {
        let &(_, class, components) = ORDERS.iter().find(|entry| entry.0 == self.order)?;
        let &(_, channel, channel_bytes) =
            CHANNELS.iter().find(|entry| entry.0 == self.channel_type)?;
        let valid = match class {
            Class::Any => true,
            Class::EightBit => channel_bytes == 1,
            Class::NotInteger => !matches!(channel, Signed | Unsigned),
            Class::Depth => [UNORM_INT16, FLOAT].contains(&self.channel_type),
            Class::Srgb => self.channel_type == UNORM_INT8,
        };
        valid.then_some(Layout { class, components, channel, channel_bytes })
    }

    fn is_unsupported_but_valid(self) -> bool {
        let plain = CHANNELS.iter().any(|entry| entry.0 == self.channel_type);
        match self.order {
            0x10B4 | 0x10BC => (0x10D4..=0x10D6).contains(&self.channel_type), // RGB, RGBx: packed
            0x10B5 => self.channel_type == 0x10E0,                             // RGBA: 101010_2
            0x10BA | 0x10BB => plain,                                          // Rx, RGx
            0x10BF | 0x10C0 => self.channel_type == UNORM_INT8,                // sRGB, sRGBx
            _ => false,
        }
    }
}

impl Layout {
    fn suits(&self, image_type: ImageType) -> bool {
        self.class != Class::Depth || matches!(image_type, ImageType::D2 | ImageType::D2Array)
    }

    fn convert(&self, bits: u32, gamma: bool) -> i64 {
        let unsigned_max = (1i64 << (8 * self.channel_bytes)) - 1;
        let signed_max = unsigned_max / 2;
        let value = f32::from_bits(bits);
        let scale = |value: f32, low, max: i64| {
            (value.clamp(low, 1.0) * max as f32).round_ties_even() as i64
        };
        match self.channel {
            Snorm => scale(value, -1.0, signed_max),
            Unorm => scale(if gamma { to_srgb(value) } else { value }, 0.0, unsigned_max),
            Signed => i64::from(bits as i32).clamp(-signed_max - 1, signed_max),
            Unsigned => i64::from(bits).min(unsigned_max),
            Float if self.channel_bytes == 2 => half::f16::from_f32(value).to_bits().into(),
            Float => bits.into(),
        }
    }
}

fn to_srgb(linear: f32) -> f32 {
    if linear < 0.003_130_8 { 12.92 * linear } else { 1.055 * linear.powf(1.0 / 2.4) - 0.055 }
}
