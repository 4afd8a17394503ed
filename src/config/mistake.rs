//! Says where a configuration is wrong, and what was likely meant.

use std::ops::Range;

use toml::de::{DeTable, DeValue};

/// It names every key, in its section.
const TEMPLATE: &str = include_str!("../../board/layerguard.toml");
/// Each unit's names, what it measures, and its size.
const UNITS: [(&[&str], &str, f64); 13] = [
    (&["um", "µm", "μm", "micron", "microns"], "length", 0.001),
    (&["mm"], "length", 1.0),
    (&["cm"], "length", 10.0),
    (&["m"], "length", 1000.0),
    (&["in", "inch", "inches"], "length", 25.4),
    (&["mm2", "mm²"], "area", 1.0),
    (&["cm2", "cm²"], "area", 100.0),
    (&["us", "µs", "μs"], "time", 0.001),
    (&["ms"], "time", 1.0),
    (&["s", "sec", "seconds"], "time", 1000.0),
    (&["min", "minutes"], "time", 60_000.0),
    (&["mb"], "bytes", 1.0),
    (&["gb"], "bytes", 1000.0),
];

/// A value that is impossible or unsafe.
#[derive(Debug, thiserror::Error)]
#[error("{what}")]
pub struct Mistake {
    /// Such as `camera.1.width_px`, where the number counts from 0.
    pub key: String,
    pub what: String,
}

#[derive(Debug, thiserror::Error)]
#[error("line {line}: {what}\n    {source_line}{}", fix.as_ref().map(|fix| format!("\n  likely fix: {fix}")).unwrap_or_default())]
pub struct Located {
    line: usize,
    what: String,
    source_line: String,
    fix: Option<String>,
}

impl Located {
    fn at(text: &str, span: Range<usize>, what: String) -> Self {
        let line =
            text.as_bytes()[..span.start.min(text.len())].iter().filter(|&&byte| byte == b'\n').count();
        let source_line = text.lines().nth(line).unwrap_or_default().trim_start_matches('\u{feff}').trim();
        Self { line: line + 1, what, source_line: source_line.chars().take(200).collect(), fix: None }
    }

    /// At its key's line or, if the key is not there, at its section's.
    pub fn of_value(text: &str, Mistake { key, what }: Mistake) -> Self {
        let root = DeTable::parse(text).map(|table| DeValue::Table(table.into_inner()));
        let (mut value, mut span) = (root.as_ref().ok(), 0..0);
        for name in key.split('.') {
            let inner = value.and_then(|value| {
                name.parse::<usize>().map_or_else(|_| value.get(name), |index| value.get(index))
            });
            (value, span) = (inner.map(|inner| inner.get_ref()), inner.map_or(span, |inner| inner.span()));
        }
        Self::at(text, span, what)
    }

    pub fn of_syntax(text: &str, error: &toml::de::Error) -> Self {
        let mut located = Self::at(text, error.span().unwrap_or_default(), error.message().into());
        let (key, value) = located.source_line.split_once('=').unwrap_or_default();
        let (key, value) = (key.trim(), value.split('#').next().unwrap_or_default().trim());
        located.fix = fix_name(&located.what, value).or_else(|| fix_value(key, value)).or_else(|| {
            let missing = located.what.strip_prefix("missing field `")?.trim_end_matches('`');
            Some(template_line(missing).map_or(format!("add a [{missing}] section"), |(_, line)| {
                format!("add a line such as {line}")
            }))
        });
        located
    }
}

fn unit(name: &str) -> Option<(&'static str, f64)> {
    UNITS.iter().find(|unit| unit.0.contains(&name.to_lowercase().as_str())).map(|unit| (unit.1, unit.2))
}

fn converted(number: f64, from: &str, to: &str) -> Option<f32> {
    let (from, to) = (unit(from)?, unit(to)?);
    (from.0 == to.0).then(|| (number * from.1 / to.1) as f32)
}

/// A key's name and its unit.
fn split(key: &str) -> (&str, &str) {
    key.rsplit_once('_').filter(|(_, end)| unit(end).is_some()).unwrap_or((key, ""))
}

/// For a number that is out of range: the same in another unit, if that would be within it.
pub fn fix_unit(key: &str, number: f64, fits: impl Fn(f32) -> bool) -> Option<String> {
    UNITS.iter().filter(|unit| !["in", "min"].contains(&unit.0[0])).find_map(|(names, ..)| {
        let meant = converted(number, names[0], split(key).1).filter(|&meant| fits(meant))?;
        Some(format!("if that is in {}, write {meant}", names[0]))
    })
}

/// The section that has this key, and its line there.
fn template_line(key: &str) -> Option<(&'static str, &'static str)> {
    let mut section = "the lines before the first section";
    TEMPLATE.lines().map(|line| line.trim_start_matches('#')).find_map(|line| {
        section = if line.starts_with('[') { line } else { section };
        line.strip_prefix(key)?.starts_with(" =").then_some((section, line))
    })
}

/// For serde's "unknown field `a`, expected one of `b`, `c`", and the same of a variant.
pub fn fix_name(message: &str, value: &str) -> Option<String> {
    let mut names = message.strip_prefix("unknown ")?.split('`').skip(1).step_by(2);
    let (typed, known) = (names.next()?, names.collect::<Vec<_>>());
    if let Some(meant) = known.iter().find(|name| split(name).0 == split(typed).0) {
        let number = value.parse().ok().and_then(|number| converted(number, split(typed).1, split(meant).1));
        return Some(number.map_or(format!("write {meant}"), |number| format!("write {meant} = {number}")));
    }
    if let Some((section, _)) = template_line(typed).filter(|_| message.starts_with("unknown field")) {
        return Some(format!("{typed} belongs in {section}; is that heading still commented out?"));
    }
    let likeness = |name: &str| strsim::jaro(&name.to_lowercase(), &typed.to_lowercase());
    let meant = known.into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)))?;
    (likeness(meant) > 0.7).then(|| format!("write {meant}"))
}

/// A number with its unit or a decimal comma, or a word without its quotes.
fn fix_value(key: &str, value: &str) -> Option<String> {
    let bare = value.trim_matches(['"', '\'', '“', '”']);
    let (number, rest) =
        bare.split_at(bare.find(|each: char| !matches!(each, '0'..='9' | '.' | ',')).unwrap_or(bare.len()));
    let meant = match number.replace(',', ".").parse::<f64>() {
        Ok(number) => converted(number, rest.trim(), split(key).1).unwrap_or(number as f32).to_string(),
        Err(_) if ["true", "yes", "on"].contains(&bare.to_lowercase().as_str()) => "true".into(),
        Err(_) if ["false", "no", "off"].contains(&bare.to_lowercase().as_str()) => "false".into(),
        Err(_) if bare.is_empty() || bare.starts_with(['{', '[']) => return None,
        Err(_) => format!("\"{bare}\""),
    };
    (meant != value).then(|| format!("write {key} = {meant}"))
}
