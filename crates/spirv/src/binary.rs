//! The stream of words, and the instructions in it.

use crate::{Error, OrFail, Result, fail, require, unsupported};
use spirv::Op;

const HEADER_WORDS: usize = 5;
const NEWEST_VERSION: u32 = 0x0001_0600;

/// A result id.
pub type Id = u32;

/// A module's words in the host's byte order.
pub struct Binary(Vec<u32>);

/// An instruction, whose operands are taken from the front.
#[derive(Clone, Copy)]
pub struct Inst<'b> {
    pub op: Op,
    pub operands: &'b [u32],
    /// Its offset in the module, in words.
    pub offset: usize,
}

impl Binary {
    pub fn read(bytes: &[u8]) -> Result<Binary> {
        let (chunks, rest) = bytes.as_chunks();
        require(
            rest.is_empty() && chunks.len() >= HEADER_WORDS,
            "it is not a header and whole words",
        )?;
        let is_swapped = u32::from_le_bytes(chunks[0]) != spirv::MAGIC_NUMBER;
        let word = if is_swapped { u32::from_be_bytes } else { u32::from_le_bytes };
        let words: Vec<u32> = chunks.iter().copied().map(word).collect();
        require(words[0] == spirv::MAGIC_NUMBER, "it does not begin with SPIR-V's magic number")?;
        require((0x0001_0000..=NEWEST_VERSION).contains(&words[1]), "its version is unknown")?;
        Ok(Binary(words))
    }

    /// Whether the header names the Khronos translator or LLVM's back end as the generator.
    pub fn is_from_llvm(&self) -> bool {
        const TRANSLATOR: u32 = 6;
        const BACK_END: u32 = 43;
        matches!(self.0[2] >> 16, TRANSLATOR | BACK_END)
    }

    /// It ends after an error.
    pub fn instructions(&self) -> impl Iterator<Item = Result<Inst<'_>>> {
        let mut next = Some(HEADER_WORDS);
        std::iter::from_fn(move || {
            let inst = self.instruction(next.take().filter(|&offset| offset < self.0.len())?);
            next = inst.as_ref().ok().map(|inst| inst.offset + 1 + inst.operands.len());
            Some(inst)
        })
    }

    fn instruction(&self, offset: usize) -> Result<Inst<'_>> {
        let length = self.0[offset] as usize >> 16;
        let code = self.0[offset] & 0xffff;
        let Some(operands) = self.0.get(offset + 1..offset + length) else {
            return fail(format!("the instruction at word {offset} has a wrong length"));
        };
        let Some(op) = Op::from_u32(code) else {
            return unsupported(format!("the opcode {code} at word {offset} is unknown"));
        };
        Ok(Inst { op, operands, offset })
    }
}

impl<'b> Inst<'b> {
    pub fn word(&mut self) -> Result<u32> {
        self.optional().or_fail("an operand is missing")
    }

    pub fn optional(&mut self) -> Option<u32> {
        self.operands.split_off_first().copied()
    }

    pub fn rest(&mut self) -> &'b [u32] {
        std::mem::take(&mut self.operands)
    }

    /// A literal of this many bytes.
    pub fn literal(&mut self, size: u64) -> Result<u64> {
        let low = u64::from(self.word()?);
        Ok(if size > 4 { low | u64::from(self.word()?) << 32 } else { low })
    }

    pub fn string(&mut self) -> Result<String> {
        let mut bytes = Vec::new();
        loop {
            for byte in self.word()?.to_le_bytes() {
                if byte == 0 {
                    return Ok(String::from_utf8_lossy(&bytes).into_owned());
                }
                bytes.push(byte);
            }
        }
    }

    /// An operand that is one of an enumeration's values.
    pub fn choice<T>(&mut self, from_word: fn(u32) -> Option<T>) -> Result<T> {
        from_word(self.word()?).or_fail("an operand has an unknown value")
    }

    /// Says that an error is this instruction's.
    pub fn blame(&self, error: Error) -> Error {
        Error { text: format!("Op{:?} at word {}: {}", self.op, self.offset, error.text), ..error }
    }
}
