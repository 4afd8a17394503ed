//! Keeps users' text text, wherever it is written.

const SLUG_CHARACTERS: usize = 40;

/// For a log or a terminal: no line break, and no escape sequence.
pub fn one_line(text: &str) -> String {
    let shown = |character: char| match character.is_control() {
        true => character.escape_default().to_string(),
        false => character.into(),
    };
    text.chars().map(shown).collect()
}

/// For a CSV file: a spreadsheet would run a cell that starts like a formula.
pub fn cell(text: &str) -> String {
    let is_formula = text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    format!("{}{text}", if is_formula { "'" } else { "" })
}

/// For a file's name: its letters and digits, with hyphens between the words.
pub fn slug(text: &str) -> String {
    let words: Vec<&str> =
        text.split(|each: char| !each.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    words.join("-").chars().take(SLUG_CHARACTERS).collect()
}
