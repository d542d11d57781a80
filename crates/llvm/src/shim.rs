//! Makes, in memory, a library without code that needs one other and defines some symbols.
//!
//! Loaded with `RTLD_DEEPBIND`, it decides what those symbols mean to the library that it needs,
//! and to no part of the process that was there before.

use object::write::elf::{FileHeader, ProgramHeader, Sym, Writer};
use object::{Endianness, elf};
use rustix::fs::{MemfdFlags, memfd_create};
use std::ffi::CStr;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

const LARGEST_PAGE_BYTES: u64 = 64 << 10;

/// The file, and a path to it that holds while it is open.
pub fn create(needed: &Path, symbols: &[(&CStr, usize)]) -> io::Result<(File, PathBuf)> {
    if !has_absolute_symbols() {
        return Err(io::Error::other("the C library is older than version 2.28"));
    }
    let first = File::from(memfd_create("cruller-llvm", MemfdFlags::CLOEXEC)?);
    // A copy is numbered from 3, so it never takes the place of a standard stream that was closed.
    let mut file = first.try_clone()?;
    file.write_all(&image(needed, symbols).map_err(io::Error::other)?)?;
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
fn image(needed: &Path, symbols: &[(&CStr, usize)]) -> object::write::Result<Vec<u8>> {
    const DYNAMIC_ENTRIES: usize = 7;
    let mut bytes = Vec::new();
    let mut writer = Writer::new(Endianness::Little, true, &mut bytes);
    let needed = writer.add_dynamic_string(needed.as_os_str().as_bytes());
    let mut names = Vec::new();
    for (name, _) in symbols {
        names.push(writer.add_dynamic_string(name.to_bytes()));
        writer.reserve_dynamic_symbol_index();
    }
    // Symbol 0 is the null symbol.
    let symbol_count = writer.dynamic_symbol_count();

    writer.reserve_file_header();
    writer.reserve_program_headers(3);
    let dynamic_at = writer.reserve_dynamic(DYNAMIC_ENTRIES);
    let symbols_at = writer.reserve_dynsym();
    let hash_at = writer.reserve_hash(1, symbol_count);
    let names_at = writer.reserve_dynstr();
    let end = writer.reserved_len();

    writer.write_file_header(&FileHeader {
        os_abi: elf::ELFOSABI_NONE,
        abi_version: 0,
        e_type: elf::ET_DYN,
        e_machine: if cfg!(target_arch = "aarch64") { elf::EM_AARCH64 } else { elf::EM_X86_64 },
        e_entry: 0,
        e_flags: 0,
    })?;
    writer.write_align_program_headers();
    writer.write_program_header(&segment(elf::PT_LOAD, 0..end, LARGEST_PAGE_BYTES));
    writer.write_program_header(&segment(elf::PT_DYNAMIC, dynamic_at..symbols_at, 8));
    // Without this, the loader would make the process's stacks executable.
    writer.write_program_header(&segment(elf::PT_GNU_STACK, 0..0, 16));
    writer.write_align_dynamic();
    writer.write_dynamic_string(elf::DT_NEEDED, needed);
    for (tag, value) in [
        (elf::DT_SYMTAB, symbols_at),
        (elf::DT_SYMENT, size_of::<elf::Sym64<Endianness>>()),
        (elf::DT_HASH, hash_at),
        (elf::DT_STRTAB, names_at),
        (elf::DT_STRSZ, end - names_at),
        (elf::DT_NULL, 0),
    ] {
        writer.write_dynamic(tag, value as u64);
    }
    writer.write_null_dynamic_symbol();
    for (name, &(_, address)) in names.into_iter().zip(symbols) {
        writer.write_dynamic_symbol(&Sym {
            name: Some(name),
            section: None,
            st_info: elf::STB_GLOBAL << 4 | elf::STT_NOTYPE,
            st_other: elf::STV_DEFAULT,
            st_shndx: elf::SHN_ABS,
            st_value: address as u64,
            st_size: 0,
        });
    }
    // With one bucket, any hash will do.
    writer.write_hash(1, symbol_count, |index| (index > 0).then_some(0));
    writer.write_dynstr();
    Ok(bytes)
}

fn segment(kind: u32, bytes: std::ops::Range<usize>, alignment: u64) -> ProgramHeader {
    let start = bytes.start as u64;
    let size = bytes.len() as u64;
    ProgramHeader {
        p_type: kind,
        p_flags: elf::PF_R | elf::PF_W,
        p_offset: start,
        p_vaddr: start,
        p_paddr: start,
        p_filesz: size,
        p_memsz: size,
        p_align: alignment,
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
