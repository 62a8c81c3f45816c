//! Makes a peer's text safe to show: it cannot move the cursor, recolour, reorder or hide anything.

use std::borrow::Cow;
use std::fmt::Write;

/// Whether a terminal or a model would act on `sign` where a person sees nothing.
///
/// Joiners and variation selectors are left alone, since emoji and many scripts need them.
pub(crate) fn is_hazard(sign: char) -> bool {
    sign.is_control()
        || matches!(
            sign,
            '\u{061c}' | '\u{200e}' | '\u{200f}' // direction marks
            | '\u{2028}'..='\u{202e}' // line separators, embeddings and overrides
            | '\u{2066}'..='\u{2069}' // isolates
            | '\u{e0000}'..='\u{e007f}' // invisible copies of ASCII
        )
}

fn escaped(text: &str, is_escaped: fn(char) -> bool, write: fn(&mut String, char)) -> Cow<'_, str> {
    if !text.contains(is_escaped) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len());
    for sign in text.chars() {
        if is_escaped(sign) { write(&mut shown, sign) } else { shown.push(sign) }
    }
    shown.into()
}

fn write_escape(shown: &mut String, sign: char) {
    shown.extend(sign.escape_default());
}

/// `text` with control and direction characters written as escapes. Line ends and tabs stay.
///
/// ```
/// assert_eq!(hailwire_client::printable("a\u{1b}[2J\r\nb"), "a\\u{1b}[2J\nb");
/// ```
pub fn printable(text: &str) -> Cow<'_, str> {
    if text.contains("\r\n") {
        return printable_lines(&text.replace("\r\n", "\n")).into_owned().into();
    }
    printable_lines(text)
}

fn printable_lines(text: &str) -> Cow<'_, str> {
    escaped(text, |sign| is_hazard(sign) && !matches!(sign, '\n' | '\t'), write_escape)
}

/// As [`printable`], for text that must stay on one line, such as a subject or a file's name.
pub fn printable_line(text: &str) -> Cow<'_, str> {
    escaped(text, is_hazard, write_escape)
}

/// JSON text with the same value, in which the hazards that JSON allows are `\u` escapes.
pub fn printable_json(json: &str) -> Cow<'_, str> {
    // Below the space, valid JSON has only the white space between its tokens.
    escaped(json, |sign| is_hazard(sign) && sign > ' ', write_json_escape)
}

/// JSON text with the same value, in printable ASCII, as Python writes it.
pub(crate) fn ascii_json(json: &str) -> Cow<'_, str> {
    escaped(json, |sign| sign > '~', write_json_escape)
}

fn write_json_escape(shown: &mut String, sign: char) {
    for unit in sign.encode_utf16(&mut [0; 2]) {
        write!(shown, "\\u{unit:04x}").expect("a String takes any text");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOSTILE: &str = "\u{1b}]0;x\u{7}\r\u{9b}2J\u{7f}\u{202e}\u{2066}\u{2028}\u{e0041}\0";

    #[test]
    fn no_hazard_survives() {
        assert!(printable(HOSTILE).chars().all(|sign| sign.is_ascii_graphic()));
        assert_eq!(printable_line("a\nb\tc"), "a\\nb\\tc");
    }

    #[test]
    fn ordinary_text_in_any_script_is_untouched() {
        let text = "naïve \"שלום\" 日本語 👩\u{200d}💻\n\tC:\\dir";
        assert_eq!(printable(text), text);
    }

    #[test]
    fn json_keeps_its_value() {
        let json = serde_json::to_string_pretty(&[HOSTILE]).unwrap();
        let shown = printable_json(&json);
        assert!(shown.is_ascii() && !shown.contains('\u{7f}'));
        assert_eq!(serde_json::from_str::<[String; 1]>(&shown).unwrap(), [HOSTILE]);
    }
}
