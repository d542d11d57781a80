//! Rewrites the lines of PTX that NVIDIA's assembler is known to translate wrongly.

use cruller_target::{Quirk, Target};

/// The operations that [`Quirk::AssemblerWidensShorts`] is about.
const WIDENED: [&str; 5] = ["min", "max", "neg", "abs", "mul.hi"];

/// The families of untyped registers that are declared so far, with their bits.
#[derive(Default)]
struct Registers<'a>(Vec<(&'a str, u32)>);

impl<'a> Registers<'a> {
    /// Takes note of a line such as `.reg .b32 %r<5>;`.
    fn read(&mut self, line: &'a str) -> Option<()> {
        let (bits, family) =
            line.trim().strip_prefix(".reg .b")?.split_once(char::is_whitespace)?;
        let family = (family.trim().split_once('<')?.0, bits.parse().ok()?);
        self.0.retain(|known| known.0 != family.0);
        self.0.push(family);
        Some(())
    }

    fn bits(&self, register: &str) -> Option<u32> {
        let family = register.trim_end_matches(|c: char| c.is_ascii_digit());
        self.0.iter().find(|known| known.0 == family).map(|known| known.1)
    }
}

/// The PTX with the target's quirks worked round, and with another `version` if one is given.
pub fn amend(ptx: &str, version: Option<&str>, target: &Target) -> String {
    let mut registers = Registers::default();
    let rewrite = |line| {
        registers.read(line);
        let under = |quirk, rewritten: Option<String>| rewritten.filter(|_| target.has(quirk));
        (version
            .filter(|_| line.starts_with(".version "))
            .map(|version| format!(".version {version}")))
        .or_else(|| under(Quirk::AssemblerConvertsOnStore, with_copies(line, &registers)))
        .or_else(|| under(Quirk::AssemblerWidensShorts, widened(line)))
        .or_else(|| under(Quirk::AssemblerWidensBytes, extended(line, &registers)))
        .or_else(|| under(Quirk::AssemblerMissesShortWrap, in_two_steps(line)))
        .unwrap_or_else(|| line.to_owned())
            + "\n"
    };
    ptx.lines().map(rewrite).collect()
}

/// The same on 32 bits, if the line is one of [`WIDENED`].
fn widened(line: &str) -> Option<String> {
    let (name, operands) = line.trim().strip_suffix(';')?.split_once(char::is_whitespace)?;
    let (name, sign) = name
        .strip_suffix("16")?
        .rsplit_once('.')
        .filter(|(name, sign)| WIDENED.contains(name) && ["s", "u"].contains(sign))?;
    let mut operands = operands.split(',').map(str::trim);
    let result = operands.next()?;
    let mut text = String::from("\t{ .reg .b16 short; .reg .b32 wide<2>; ");
    let mut wide = String::new();
    for (index, operand) in operands.enumerate() {
        text += &format!("mov.b16 short, {operand}; cvt.{sign}32.{sign}16 wide{index}, short; ");
        wide += &format!(", wide{index}");
    }
    text += &match name {
        "mul.hi" => format!("mul.lo.{sign}32 wide0{wide}; shr.u32 wide0, wide0, 16;"),
        _ => format!("{name}.{sign}32 wide0{wide};"),
    };
    Some(format!("{text} cvt.u16.u32 {result}, wide0; }}"))
}

/// The same by way of 32 bits, if the line extends a signed byte to 16.
fn extended(line: &str, registers: &Registers) -> Option<String> {
    let (name, operands) = line.trim().strip_suffix(';')?.split_once(char::is_whitespace)?;
    let (result, byte) = operands.trim().split_once(',')?;
    let extends = matches!(name, "cvt.s16.s8" | "cvt.s8.s16" | "cvt.s8.s32" | "cvt.s8.s64");
    (extends && registers.bits(result) == Some(16)).then(|| {
        format!("\t{{ .reg .b32 wide; cvt.s32.s8 wide,{byte}; cvt.u16.u32 {result}, wide; }}")
    })
}

/// The same by way of 32 bits, if the line extends 8 or 16 bits to 64 with zeros.
fn in_two_steps(line: &str) -> Option<String> {
    let (name, operands) = line.trim().strip_suffix(';')?.split_once(char::is_whitespace)?;
    let from = name.strip_prefix("cvt.u64.").filter(|from| ["u8", "u16"].contains(from))?;
    let (result, short) = operands.trim().split_once(',')?;
    Some(format!(
        "\t{{ .reg .b32 wide; cvt.u32.{from} wide,{short}; cvt.u64.u32 {result}, wide; }}"
    ))
}

/// The same from copies of its registers, if the line is a store that narrows.
fn with_copies(line: &str, registers: &Registers) -> Option<String> {
    let name = line.split_whitespace().find(|word| !word.starts_with('@'))?;
    let bits: u32 = name.strip_prefix("st.")?.rsplit('.').next()?.get(1..)?.parse().ok()?;
    let (start, values) = line.split_once("],")?;
    let mut copies = String::new();
    let mut copied = |(index, piece): (usize, &str)| {
        let value = piece.trim_matches([' ', '\t', '{', '}', ',', ';']);
        match registers.bits(value) {
            Some(width) if width > bits => {
                copies +=
                    &format!(".reg .b{width} copy{index}; mov.b{width} copy{index}, {value}; ");
                piece.replace(value, &format!("copy{index}"))
            }
            _ => piece.to_owned(),
        }
    };
    let values: String = values.split_inclusive([',', ';']).enumerate().map(&mut copied).collect();
    (!copies.is_empty()).then(|| format!("\t{{ {copies}\n{start}],{values}\n\t}}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn registers() -> Registers<'static> {
        let mut registers = Registers::default();
        for line in ["\t.reg .b16 \t%rs<13>;", "\t.reg .b32 \t%r<4>;", "\t.reg .b64 \t%rd<5>;"] {
            registers.read(line).unwrap();
        }
        registers
    }

    fn rewritten(line: &str) -> Option<String> {
        with_copies(line, &registers())
            .map(|text| text.split_whitespace().collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn some_operations_on_16_bits_are_done_on_32() {
        let start = "\t{ .reg .b16 short; .reg .b32 wide<2>; mov.b16 short, %rs1;";
        assert_eq!(
            widened("\tneg.s16 \t%rs2, %rs1;").unwrap(),
            format!(
                "{start} cvt.s32.s16 wide0, short; neg.s32 wide0, wide0; cvt.u16.u32 %rs2, wide0; }}"
            )
        );
        for line in ["max.f16 %rs2, %rs1, %rs1;", "min.s32 %r2, %r1, 3;", "add.s16 %rs2, %rs1, 3;"]
        {
            assert_eq!(widened(line), None);
        }
    }

    #[test]
    fn a_byte_is_extended_by_way_of_32_bits() {
        let expected = "\t{ .reg .b32 wide; cvt.s32.s8 wide, %rd4; cvt.u16.u32 %rs3, wide; }";
        assert_eq!(extended("\tcvt.s8.s64 \t%rs3, %rd4;", &registers()).unwrap(), expected);
        assert_eq!(extended("\tcvt.s32.s8 \t%r3, %rs4;", &registers()), None);
    }

    #[test]
    fn a_short_becomes_an_address_by_way_of_32_bits() {
        let expected = "\t{ .reg .b32 wide; cvt.u32.u16 wide, %rs2; cvt.u64.u32 %rd4, wide; }";
        assert_eq!(in_two_steps("\tcvt.u64.u16 \t%rd4, %rs2;").unwrap(), expected);
        assert_eq!(in_two_steps("\tcvt.u64.u32 \t%rd4, %r2;"), None);
    }

    #[test]
    fn only_registers_that_are_wider_than_the_store_are_copied() {
        assert_eq!(
            rewritten("\tst.global.b8 \t[%rd4], %r1;").unwrap(),
            "{ .reg .b32 copy0; mov.b32 copy0, %r1; st.global.b8 [%rd4], copy0; }"
        );
        assert_eq!(
            rewritten("\t@%p1 st.v2.u8 [%rd4+2], {0, %rs12};").unwrap(),
            "{ .reg .b16 copy1; mov.b16 copy1, %rs12; @%p1 st.v2.u8 [%rd4+2], {0, copy1}; }"
        );
        for line in ["st.u16 [%rd4], %rs1;", "st.f32 [%rd4], %f1;", "ld.u8 %r1, [%rd4];", ""] {
            assert_eq!(rewritten(line), None);
        }
    }
}
