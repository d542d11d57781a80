//! Pointers that a C caller passes in.
//!
//! Apart from null, a value of these types exists only as an argument of an entry point, and is
//! null or valid for what the specification lets that entry point do with it. So a count given to
//! their methods must be the one that the specification pairs with the pointer.

use cruller_runtime::{Code, Error, Result, ensure, error};
use std::ffi::{CStr, c_char, c_void};

/// A pointer to read from.
#[repr(transparent)]
pub struct In<T>(*const T);

impl<T> Clone for In<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for In<T> {}

impl<T: Copy> In<T> {
    pub const NULL: Self = In(std::ptr::null());

    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    pub fn get(&self) -> Option<T> {
        // SAFETY: See the module's contract. Values passed as `void *` need not be aligned.
        (!self.is_null()).then(|| unsafe { self.0.read_unaligned() })
    }

    /// The value, which the call needs; `what` names it.
    pub fn required(&self, what: &str) -> Result<T> {
        self.get().ok_or_else(|| error!(InvalidValue, "the {what} is null"))
    }

    /// The first `count` elements, unless the pointer is null.
    pub fn array<'a>(self, count: usize) -> Option<&'a [T]> {
        // SAFETY: See the module's contract. Entry points keep no slice beyond their return.
        (!self.is_null()).then(|| unsafe { std::slice::from_raw_parts(self.0, count) })
    }

    /// An optional list, which is null if and only if `count` is 0; `code` is for when it is not.
    pub fn list<'a>(self, count: u32, code: Code) -> Result<&'a [T]> {
        if self.is_null() != (count == 0) {
            return Err(Error::new(
                code,
                format_args!("a list of {count} is given as {:?}", self.0),
            ));
        }
        Ok(self.array(count as usize).unwrap_or_default())
    }

    /// A list that must not be empty.
    pub fn filled_list<'a>(self, count: u32) -> Result<&'a [T]> {
        ensure!(count > 0, InvalidValue, "a list is empty");
        self.list(count, Code::InvalidValue)
    }

    /// The element at `index` of an array whose end is marked, and not before `index`.
    pub fn at(&self, index: usize) -> Option<T> {
        In(if self.is_null() { self.0 } else { self.0.wrapping_add(index) }).get()
    }
}

impl In<u8> {
    /// Views a `void *` as the type that the call says it points to.
    pub fn cast<T>(self) -> In<T> {
        In(self.0.cast())
    }

    /// The bytes before the terminating NUL.
    pub fn c_string<'a>(self) -> Option<&'a [u8]> {
        // SAFETY: See the module's contract. Entry points keep no slice beyond their return.
        (!self.is_null()).then(|| unsafe { CStr::from_ptr(self.0.cast::<c_char>()) }.to_bytes())
    }

    pub fn text(self) -> Option<String> {
        self.c_string().map(|bytes| String::from_utf8_lossy(bytes).into_owned())
    }
}

impl In<[usize; 3]> {
    /// An origin or a region.
    pub fn triple(&self) -> Result<[u64; 3]> {
        Ok(self.required("origin or region")?.map(|value| value as u64))
    }
}

/// A list of names and values that ends with a name of 0.
#[derive(Default)]
pub struct Properties {
    /// The whole list with its end, or nothing if there was no list.
    pub raw: Vec<u64>,
}

impl Properties {
    /// Reads a list of which each name must be one of `known`, and appear once.
    pub fn read(list: In<u64>, known: &[u64], code: Code) -> Result<Properties> {
        let mut properties = Properties::default();
        while let Some(name) = list.at(properties.raw.len()) {
            if name == 0 {
                properties.raw.push(0);
                break;
            }
            if !known.contains(&name) || properties.get(name).is_some() {
                return Err(Error::new(
                    code,
                    format_args!("property {name:#x} is unknown or repeated"),
                ));
            }
            properties.raw.extend([name, list.at(properties.raw.len() + 1).unwrap_or_default()]);
        }
        Ok(properties)
    }

    pub fn get(&self, name: impl Into<u64>) -> Option<u64> {
        let name = name.into();
        self.raw.as_chunks().0.iter().find(|[key, _]| *key == name).map(|[_, value]| *value)
    }
}

/// A pointer to write to. Writing to null does nothing.
#[repr(transparent)]
pub struct Out<T>(*mut T);

impl<T> Clone for Out<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Out<T> {}

impl<T: Copy> Out<T> {
    pub const NULL: Self = Out(std::ptr::null_mut());

    /// # Safety
    /// `pointer` is an entry point's argument, and keeps the module's contract.
    pub unsafe fn new(pointer: *mut T) -> Self {
        Out(pointer)
    }

    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    pub fn set(&self, value: T) {
        self.set_at(0, value);
    }

    pub fn set_at(&self, index: usize, value: T) {
        if !self.is_null() {
            // SAFETY: See the module's contract.
            unsafe { self.0.add(index).write_unaligned(value) };
        }
    }

    pub fn set_all(&self, values: &[T]) {
        if !self.is_null() {
            // SAFETY: See the module's contract. Copying bytes needs no alignment.
            unsafe { self.0.cast::<u8>().copy_from(values.as_ptr().cast(), size_of_val(values)) };
        }
    }

    /// Answers a request for up to `room` of `values`, and for their number.
    pub fn set_some(&self, room: u32, total: Out<u32>, values: &[T]) {
        self.set_all(&values[..values.len().min(room as usize)]);
        total.set(values.len() as u32);
    }

    /// Views a `void *` as the type that the call says it points to.
    pub fn cast<U>(self) -> Out<U> {
        Out(self.0.cast())
    }

    /// Views an array that the caller has also filled in.
    pub fn as_input<U>(self) -> In<U> {
        In(self.0.cast_const().cast())
    }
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
