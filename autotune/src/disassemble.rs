//! Machine code as text: an offset and an instruction on each line.

use fsspmdm::Target;
use iced_x86::{DecoderOptions, Formatter, IntelFormatter};
use yaxpeax_arch::{Decoder, U8Reader};
use yaxpeax_arm::armv8::a64::InstDecoder;

pub fn disassemble(code: &[u8], target: Target) -> String {
    let instructions = if target == Target::Neon { aarch64(code) } else { x86(code) };
    instructions.iter().map(|(offset, text)| format!("{offset:6x}  {text}\n")).collect()
}

fn x86(code: &[u8]) -> Vec<(u64, String)> {
    let mut formatter = IntelFormatter::new();
    let style = formatter.options_mut();
    style.set_hex_prefix("0x");
    style.set_hex_suffix("");
    style.set_uppercase_hex(false);
    style.set_branch_leading_zeros(false);
    style.set_space_after_operand_separator(true);
    let line = |instruction: iced_x86::Instruction| {
        let mut text = String::new();
        formatter.format(&instruction, &mut text);
        (instruction.ip(), text)
    };
    iced_x86::Decoder::new(64, code, DecoderOptions::NONE).into_iter().map(line).collect()
}

fn aarch64(code: &[u8]) -> Vec<(u64, String)> {
    let text = |word: &[u8; 4]| match InstDecoder::default().decode(&mut U8Reader::new(word)) {
        Ok(instruction) => instruction.to_string(),
        Err(_) => format!(".word {:#010x}", u32::from_le_bytes(*word)),
    };
    (0..).step_by(4).zip(code.as_chunks().0.iter().map(text)).collect()
}
