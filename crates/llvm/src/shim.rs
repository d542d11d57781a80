//! Makes, in memory, a library without code that needs one other and defines some symbols.
//!
//! Loaded with `RTLD_DEEPBIND`, it decides what those symbols mean to the library that it needs,
//! and to no part of the process that was there before.

use object::elf::{self, Dyn64, FileHeader64, Ident, ProgramHeader64, Sym64};
use object::pod::{bytes_of, bytes_of_slice};
use object::{LittleEndian as Le, U16, U32, U64};
use std::ffi::CStr;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

const SEGMENTS: usize = 3;
const DYNAMIC_ENTRIES: usize = 7;

/// The file, and a path to it that holds while it is open.
pub fn create(needed: &Path, symbols: &[(&CStr, usize)]) -> io::Result<(File, PathBuf)> {
    if !has_absolute_symbols() {
        return Err(io::Error::other("the C library is older than version 2.28"));
    }
    // SAFETY: The name is a C string, and a descriptor that is returned has no other owner.
    let first = unsafe {
        match libc::memfd_create(c"cruller-llvm".as_ptr(), libc::MFD_CLOEXEC) {
            -1 => return Err(io::Error::last_os_error()),
            descriptor => File::from_raw_fd(descriptor),
        }
    };
    // A copy is numbered from 3, so it never takes the place of a standard stream that was closed.
    let mut file = first.try_clone()?;
    file.write_all(&image(needed, symbols))?;
    // A debugger would take `self` to mean itself.
    let path = Path::new("/proc/self/fd").canonicalize()?.join(file.as_raw_fd().to_string());
    Ok((file, path))
}

/// Older loaders add a library's base address to them.
fn has_absolute_symbols() -> bool {
    // SAFETY: It takes nothing and gives a static C string.
    let version = unsafe { CStr::from_ptr(libc::gnu_get_libc_version()) }.to_string_lossy();
    version.split('.').map(|part| part.parse().unwrap_or(0)).ge([2, 28])
}

/// The headers, the dynamic section, the symbols, their hash table and their names, in one segment.
fn image(needed: &Path, symbols: &[(&CStr, usize)]) -> Vec<u8> {
    let mut names = [b"\0", needed.as_os_str().as_bytes(), b"\0"].concat();
    let mut table = vec![Sym64::default()];
    for (name, address) in symbols {
        table.push(Sym64 {
            st_name: U32::new(Le, names.len() as u32),
            st_info: elf::STB_GLOBAL << 4 | elf::STT_NOTYPE,
            st_shndx: U16::new(Le, elf::SHN_ABS),
            st_value: word(*address),
            ..Sym64::default()
        });
        names.extend(name.to_bytes_with_nul());
    }
    // One bucket, whose chain goes from the last symbol to the first.
    let last = symbols.len() as u32;
    let hash: Vec<u32> = [1, last + 1, last, 0].into_iter().chain(0..last).collect();

    let dynamic_at = size_of::<FileHeader64<Le>>() + SEGMENTS * size_of::<ProgramHeader64<Le>>();
    let table_at = dynamic_at + DYNAMIC_ENTRIES * size_of::<Dyn64<Le>>();
    let hash_at = table_at + size_of_val(&table[..]);
    let names_at = hash_at + size_of_val(&hash[..]);
    let dynamic: [_; DYNAMIC_ENTRIES] = [
        (elf::DT_NEEDED, 1),
        (elf::DT_SYMTAB, table_at),
        (elf::DT_SYMENT, size_of::<Sym64<Le>>()),
        (elf::DT_HASH, hash_at),
        (elf::DT_STRTAB, names_at),
        (elf::DT_STRSZ, names.len()),
        (elf::DT_NULL, 0),
    ]
    .map(|(tag, value)| Dyn64 { d_tag: word(tag as usize), d_val: word(value) });
    let segments: [_; SEGMENTS] = [
        segment(elf::PT_LOAD, 0, names_at + names.len(), 4096),
        segment(elf::PT_DYNAMIC, dynamic_at, size_of_val(&dynamic), 8),
        // Without this, the loader would make the process's stacks executable.
        segment(elf::PT_GNU_STACK, 0, 0, 16),
    ];
    [
        bytes_of(&header()),
        bytes_of_slice(&segments),
        bytes_of_slice(&dynamic),
        bytes_of_slice(&table),
        bytes_of_slice(&hash),
        &names,
    ]
    .concat()
}

fn word(value: usize) -> U64<Le> {
    U64::new(Le, value as u64)
}

fn header() -> FileHeader64<Le> {
    let half = |value: usize| U16::new(Le, value as u16);
    FileHeader64 {
        e_ident: Ident {
            magic: elf::ELFMAG,
            class: elf::ELFCLASS64,
            data: elf::ELFDATA2LSB,
            version: elf::EV_CURRENT,
            os_abi: elf::ELFOSABI_NONE,
            abi_version: 0,
            padding: [0; 7],
        },
        e_type: U16::new(Le, elf::ET_DYN),
        e_machine: U16::new(Le, elf::EM_X86_64),
        e_version: U32::new(Le, elf::EV_CURRENT.into()),
        e_entry: word(0),
        e_phoff: word(size_of::<FileHeader64<Le>>()),
        e_shoff: word(0),
        e_flags: U32::new(Le, 0),
        e_ehsize: half(size_of::<FileHeader64<Le>>()),
        e_phentsize: half(size_of::<ProgramHeader64<Le>>()),
        e_phnum: half(SEGMENTS),
        e_shentsize: half(0),
        e_shnum: half(0),
        e_shstrndx: half(0),
    }
}

fn segment(kind: u32, start: usize, size: usize, alignment: usize) -> ProgramHeader64<Le> {
    ProgramHeader64 {
        p_type: U32::new(Le, kind),
        p_flags: U32::new(Le, elf::PF_R | elf::PF_W),
        p_offset: word(start),
        p_vaddr: word(start),
        p_paddr: word(start),
        p_filesz: word(size),
        p_memsz: word(size),
        p_align: word(alignment),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use libloading::os::unix::Library;

    #[test]
    fn it_gives_its_own_symbols_and_those_of_what_it_needs() {
        let symbols = [(c"first", 0x1234), (c"sin", 0x5678)];
        let (_file, path) = create(Path::new("libm.so.6"), &symbols).unwrap();
        // SAFETY: The shim has no code, and the C library is loaded already.
        let library = unsafe { Library::new(path) }.unwrap();
        for (name, address) in symbols {
            // SAFETY: An address fits a `usize`.
            assert_eq!(unsafe { *library.get::<usize>(name).unwrap() }, address);
        }
        // SAFETY: This is the function's type.
        let fabs = unsafe { library.get::<extern "C" fn(f64) -> f64>("fabs") }.unwrap();
        assert_eq!(fabs(-3.0), 3.0);
    }
}
