//! Wraps code, its symbols and its DWARF in an ELF file.

use crate::{CodeMap, Error, dwarf};
use object::elf;
use object::write::elf::{FileHeader, ProgramHeader, SectionHeader, Sym, Writer};

/// Where the code is in the file. It is a multiple of any page size, so the code can be mapped from there.
pub const CODE_OFFSET: u64 = 1 << 16;

const MACHINE: u16 = if cfg!(target_arch = "aarch64") { elf::EM_AARCH64 } else { elf::EM_X86_64 };

/// A kernel's code for this machine, and what is known about it.
#[derive(Clone, Copy)]
pub struct SymbolFile<'a> {
    pub code: &'a [u8],
    pub entry: u32,
    pub map: &'a CodeMap,
    /// The address of the code: its real one, or [`CODE_OFFSET`] for a file that is mapped.
    pub address: u64,
    /// Those of the program's source files.
    pub paths: &'a [String],
}

impl SymbolFile<'_> {
    pub fn write(&self) -> Result<Vec<u8>, Error> {
        let (sections, functions) = (dwarf::sections(self)?, &self.map.functions);
        let names: Vec<_> = functions.iter().map(|own| own.name.replace('\0', "")).collect();
        let mut bytes = Vec::new();
        let mut out = Writer::new(object::Endianness::Little, true, &mut bytes);
        out.reserve_file_header();
        out.reserve_program_headers(1);
        out.reserve_until(CODE_OFFSET as usize);
        out.reserve(self.code.len(), 1);
        out.reserve_null_section_index();
        let code_section = out.reserve_section_index();
        let mut headers = vec![SectionHeader {
            sh_flags: (elf::SHF_ALLOC | elf::SHF_EXECINSTR).into(),
            sh_addr: self.address,
            ..header(&mut out, ".text", CODE_OFFSET as usize, self.code)
        }];
        for (name, data) in &sections {
            out.reserve_section_index();
            let offset = out.reserve(data.len(), 1);
            headers.push(header(&mut out, name, offset, data));
        }
        out.reserve_null_symbol_index();
        let names = names.iter().map(|name| {
            out.reserve_symbol_index(Some(code_section));
            out.add_string(name.as_bytes())
        });
        let names: Vec<_> = names.collect();
        out.reserve_symtab_section_index();
        out.reserve_symtab();
        out.reserve_strtab_section_index();
        out.reserve_strtab();
        out.reserve_shstrtab_section_index();
        out.reserve_shstrtab();
        out.reserve_section_headers();

        self.write_headers(&mut out)?;
        out.pad_until(CODE_OFFSET as usize);
        out.write(self.code);
        sections.iter().for_each(|(_, data)| out.write(data));
        out.write_null_symbol();
        for (function, name) in functions.iter().zip(names) {
            out.write_symbol(&Sym {
                name: Some(name),
                section: Some(code_section),
                st_info: elf::STB_GLOBAL << 4 | elf::STT_FUNC,
                st_other: 0,
                st_shndx: 0,
                st_value: self.address + u64::from(function.range.start),
                st_size: function.range.len() as u64,
            });
        }
        out.write_strtab();
        out.write_shstrtab();
        out.write_null_section_header();
        headers.iter().for_each(|header| out.write_section_header(header));
        out.write_symtab_section_header(1);
        out.write_strtab_section_header();
        out.write_shstrtab_section_header();
        Ok(bytes)
    }

    fn write_headers(&self, out: &mut Writer) -> Result<(), Error> {
        out.write_file_header(&FileHeader {
            os_abi: elf::ELFOSABI_GNU,
            abi_version: 0,
            e_type: elf::ET_DYN,
            e_machine: MACHINE,
            e_entry: 0,
            e_flags: 0,
        })?;
        out.write_align_program_headers();
        out.write_program_header(&ProgramHeader {
            p_type: elf::PT_LOAD,
            p_flags: elf::PF_R | elf::PF_X,
            p_offset: CODE_OFFSET,
            p_vaddr: self.address,
            p_paddr: self.address,
            p_filesz: self.code.len() as u64,
            p_memsz: self.code.len() as u64,
            p_align: 1,
        });
        Ok(())
    }
}

fn header(out: &mut Writer, name: &'static str, offset: usize, data: &[u8]) -> SectionHeader {
    SectionHeader {
        name: Some(out.add_section_name(name.as_bytes())),
        sh_type: elf::SHT_PROGBITS,
        sh_flags: 0,
        sh_addr: 0,
        sh_offset: offset as u64,
        sh_size: data.len() as u64,
        sh_link: 0,
        sh_info: 0,
        sh_addralign: 1,
        sh_entsize: 0,
    }
}
