//! PEM blocks, found as Go's `encoding/pem` finds them.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

pub struct Block<'a> {
    pub label: &'a str,
    pub der: Vec<u8>,
}

/// Lists the sound blocks. Like Go, it passes over damaged ones and the text between them.
pub fn blocks(text: &str) -> Vec<Block<'_>> {
    let mut blocks = Vec::new();
    let mut open = None;
    let mut body = String::new();
    for line in text.lines().map(str::trim_end) {
        if let Some(label) = boundary(line, "-----BEGIN ") {
            open = Some(label);
            body.clear();
        } else if let Some(label) = boundary(line, "-----END ") {
            if open.take() == Some(label)
                && let Ok(der) = STANDARD.decode(&body)
            {
                blocks.push(Block { label, der });
            }
        } else if !is_header(line) {
            body.extend(line.split_ascii_whitespace());
        }
    }
    blocks
}

fn boundary<'a>(line: &'a str, start: &str) -> Option<&'a str> {
    line.strip_prefix(start)?.strip_suffix("-----")
}

fn is_header(line: &str) -> bool {
    line.contains(':')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn damaged_blocks_and_other_text_are_passed_over() {
        let text = "Subject: x\n-----BEGIN A-----\nAAAA\n-----BEGIN B-----\r\nAQ\r\n ID \r\n-----END B-----\r\n\
                    -----BEGIN C-----\n!\n-----END C-----\n-----BEGIN D-----\nAAAA\n-----END E-----\n";
        let found = blocks(text);
        assert_eq!(found.len(), 1);
        assert_eq!((found[0].label, &found[0].der[..]), ("B", &[1, 2, 3][..]));
    }
}
