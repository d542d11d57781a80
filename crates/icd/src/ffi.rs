//! Pointers that a C caller passes in.
//!
//! Apart from null, a value of these types exists only as an argument of an entry point. Its type
//! there states what the specification demands of the caller, and its lifetime keeps it and all that
//! is borrowed from it within the call.
//!
//! An array is paired with its count once, in the signature, by a lifetime that only the two share:
//!
//! ```text
//! fn clWaitForEvents<'n>(count: Count<'n>, events: Array<'n, Handle<Event>>)
//! ```
//!
//! Both types are invariant in that lifetime and no code can make a larger count, so using an array
//! with any other count does not compile. A pointer whose extent no argument states is an [`Unsized`],
//! and using that is `unsafe`.

use cruller_runtime::{Code, Error, Result, ensure, error};
use std::ffi::{CStr, c_char, c_void};
use std::marker::PhantomData;
use std::ptr::{null, null_mut};

/// Ties a count to its arrays. It is invariant, so two different lifetimes never pass for one.
type Brand<'n> = PhantomData<fn(&'n ()) -> &'n ()>;

/// `derive` would ask that `T` be `Copy`.
macro_rules! copyable {
    ($($name:ident),*) => {$(
        impl<T> Clone for $name<'_, T> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<T> Copy for $name<'_, T> {}

        impl<T> $name<'_, T> {
            pub fn is_null(&self) -> bool {
                self.0.is_null()
            }
        }
    )*};
}

copyable!(Array, Out, OutArray);

/// The number of elements in each array with the same `'n`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Count<'n, N = u32>(N, Brand<'n>);

/// The same as a `size_t`.
pub type Size<'n> = Count<'n, usize>;

impl Count<'_> {
    pub const ZERO: Self = Count(0, PhantomData);
}

impl<N: Copy + Ord + TryInto<usize>> Count<'_, N> {
    pub fn get(self) -> N {
        self.0
    }

    pub fn at_most(self, limit: N) -> Self {
        Count(self.0.min(limit), PhantomData)
    }

    fn elements(self) -> usize {
        self.0.try_into().unwrap_or(0)
    }
}

/// Null, or one value to read.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct In<'a, T>(*const T, PhantomData<&'a T>);

impl<T: Copy> In<'_, T> {
    pub fn get(self) -> Option<T> {
        // SAFETY: See the module's contract. Values passed as `void *` need not be aligned.
        (!self.0.is_null()).then(|| unsafe { self.0.read_unaligned() })
    }

    /// The value, which the call needs; `what` names it.
    pub fn required(self, what: &str) -> Result<T> {
        self.get().ok_or_else(|| error!(InvalidValue, "the {what} is null"))
    }
}

impl In<'_, [usize; 3]> {
    /// An origin or a region.
    pub fn triple(self) -> Result<[u64; 3]> {
        Ok(self.required("origin or region")?.map(|value| value as u64))
    }
}

/// Null, or as many values to read as its [`Count`] says.
#[repr(transparent)]
pub struct Array<'n, T>(*const T, Brand<'n>);

impl<'n, T> Array<'n, T> {
    pub const NULL: Self = Array(null(), PhantomData);

    /// The elements, unless the pointer is null.
    pub fn slice<N: Copy + Ord + TryInto<usize>>(self, count: Count<'n, N>) -> Option<&'n [T]> {
        // SAFETY: The signature pairs the two, and `'n` ends with the call.
        (!self.is_null()).then(|| unsafe { std::slice::from_raw_parts(self.0, count.elements()) })
    }

    /// An optional list, which is null if and only if `count` is 0; `code` is for when it is not.
    pub fn list(self, count: Count<'n>, code: Code) -> Result<&'n [T]> {
        if self.is_null() != (count.0 == 0) {
            let reason = format_args!("a list of {} is given as {:?}", count.0, self.0);
            return Err(Error::new(code, reason));
        }
        Ok(self.slice(count).unwrap_or_default())
    }

    /// A list that must not be empty.
    pub fn filled_list(self, count: Count<'n>) -> Result<&'n [T]> {
        ensure!(count.0 > 0, InvalidValue, "a list is empty");
        self.list(count, Code::InvalidValue)
    }
}

/// Null, or a C string.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Text<'a>(Unsized<'a>);

impl<'a> Text<'a> {
    /// The bytes before the terminating NUL.
    pub fn bytes(self) -> Option<&'a [u8]> {
        // SAFETY: See the module's contract.
        unsafe { self.0.c_string() }
    }

    pub fn text(self) -> Option<String> {
        self.bytes().map(|bytes| String::from_utf8_lossy(bytes).into_owned())
    }
}

/// Null, or bytes whose number follows from other data.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Unsized<'a>(*const u8, PhantomData<&'a [u8]>);

impl<'a> Unsized<'a> {
    /// # Safety
    /// The specification says that there are so many.
    pub unsafe fn bytes(self, length: usize) -> Option<&'a [u8]> {
        // SAFETY: By this function's contract.
        (!self.0.is_null()).then(|| unsafe { std::slice::from_raw_parts(self.0, length) })
    }

    /// # Safety
    /// The specification says that they end with a NUL.
    pub unsafe fn c_string(self) -> Option<&'a [u8]> {
        // SAFETY: By this function's contract.
        (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0.cast::<c_char>()) }.to_bytes())
    }
}

/// Null, or numbers that end with a 0.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct ZeroEnded<'a>(*const isize, PhantomData<&'a [isize]>);

impl ZeroEnded<'_> {
    /// The numbers before the 0.
    pub fn numbers(self) -> Option<impl Iterator<Item = isize>> {
        // SAFETY: See the module's contract. Nothing is read after the first 0.
        let all = (0..).map(move |index| unsafe { self.0.add(index).read_unaligned() });
        (!self.0.is_null()).then(|| all.take_while(|&number| number != 0))
    }
}

/// Null, or pairs of a name and a value that end with a name of 0.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct PropertyList<'a>(*const u64, PhantomData<&'a [u64]>);

impl PropertyList<'_> {
    pub const NULL: Self = PropertyList(null(), PhantomData);
}

/// The content of a [`PropertyList`].
#[derive(Default)]
pub struct Properties {
    /// The whole list with its end, or nothing if there was no list.
    pub raw: Vec<u64>,
}

impl Properties {
    /// Reads a list of which each name must be one of `known`, and appear once.
    pub fn read(list: PropertyList, known: &[u64], code: Code) -> Result<Properties> {
        let mut properties = Properties::default();
        if list.0.is_null() {
            return Ok(properties);
        }
        // SAFETY: See the module's contract. Only a name, or the value of one that is not 0, is read.
        let word = |index| unsafe { list.0.add(index).read_unaligned() };
        while let name @ 1.. = word(properties.raw.len()) {
            if !known.contains(&name) || properties.get(name).is_some() {
                let reason = format_args!("property {name:#x} is unknown or repeated");
                return Err(Error::new(code, reason));
            }
            properties.raw.extend([name, word(properties.raw.len() + 1)]);
        }
        properties.raw.push(0);
        Ok(properties)
    }

    pub fn get(&self, name: impl Into<u64>) -> Option<u64> {
        let name = name.into();
        self.raw.as_chunks().0.iter().find(|[key, _]| *key == name).map(|[_, value]| *value)
    }
}

/// Null, or a place for one value. Writing to null does nothing.
#[repr(transparent)]
pub struct Out<'a, T>(*mut T, PhantomData<&'a ()>);

impl<T: Copy> Out<'_, T> {
    pub const NULL: Self = Out(null_mut(), PhantomData);

    /// # Safety
    /// `pointer` is null, or valid for writing for as long as the result is used.
    pub unsafe fn new(pointer: *mut T) -> Self {
        Out(pointer, PhantomData)
    }

    pub fn set(self, value: T) {
        if !self.is_null() {
            // SAFETY: See the module's contract.
            unsafe { self.0.write_unaligned(value) };
        }
    }
}

/// Null, or room for as many values as its [`Count`] says. Writing to null does nothing.
#[repr(transparent)]
pub struct OutArray<'n, T>(*mut T, Brand<'n>);

impl<'n, T: Copy> OutArray<'n, T> {
    /// # Safety
    /// `pointer` is null or has room for `room` values, and `'n` is used for no other array.
    pub unsafe fn new(room: u32, pointer: *mut T) -> (Count<'n>, Self) {
        (Count(room, PhantomData), OutArray(pointer, PhantomData))
    }

    /// Writes as many of `values` as there is room for.
    pub fn write(self, room: Count<'n>, values: &[T]) {
        let bytes = OutArray(self.0.cast::<u8>(), PhantomData);
        bytes.write_bytes(Count(room.elements() * size_of::<T>(), PhantomData), values);
    }

    /// Answers a request for some of `values`, and for their number.
    pub fn write_and_count(self, room: Count<'n>, total: Out<u32>, values: &[T]) {
        self.write(room, values);
        total.set(values.len() as u32);
    }
}

impl<'n> OutArray<'n, u8> {
    /// Writes as many bytes of `values` as there is room for.
    pub fn write_bytes<T: Copy>(self, room: Size<'n>, values: &[T]) {
        if !self.is_null() {
            // SAFETY: The signature pairs the two. Copying bytes needs no alignment.
            unsafe { self.0.copy_from(values.as_ptr().cast(), size_of_val(values).min(room.0)) };
        }
    }

    /// Views room that the caller has also filled in.
    pub fn as_input(self) -> Array<'n, u8> {
        Array(self.0.cast_const(), PhantomData)
    }
}

/// The 64-bit words in `bytes`, which need not be aligned.
pub fn words(bytes: &[u8]) -> impl Iterator<Item = u64> {
    bytes.as_chunks().0.iter().copied().map(u64::from_ne_bytes)
}

/// The application's value for a callback, which we only hand back.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct UserData(usize);

impl UserData {
    /// Checks that there is no value without a callback.
    pub fn check(self, has_callback: bool) -> Result<()> {
        ensure!(has_callback || self.0 == 0, InvalidValue, "there is user data but no callback");
        Ok(())
    }
}

/// A callback that the call needs.
pub fn required_callback<F>(callback: Option<F>) -> Result<F> {
    callback.ok_or_else(|| error!(InvalidValue, "the callback is null"))
}

/// An address to return.
pub type Address = usize;

const _: () = assert!(size_of::<*mut c_void>() == size_of::<u64>(), "hosts have 64-bit pointers");
