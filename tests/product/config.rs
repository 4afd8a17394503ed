//! The configuration file, and the profiles that ship.

use std::fs;

use layerguard::config::{Config, Limits};
use tempfile::tempdir;

use crate::support::layerguard;

const COMMENTED: &str = include_str!("../../board/layerguard.toml");

#[test]
fn the_profiles_are_in_order_also_as_windows_saves_them() {
    let folder = tempdir().unwrap();
    let profiles = [
        COMMENTED,
        include_str!("../../board/jetson-orin-nano.toml"),
        include_str!("../../board/jetson-nano.toml"),
    ];
    for text in
        profiles.into_iter().flat_map(|text| [text.into(), format!("\u{feff}{}", text.replace('\n', "\r\n"))])
    {
        let path = folder.path().join("layerguard.toml");
        fs::write(&path, text).unwrap();
        let run = layerguard(&[&"run", &"--check", &"--config", &path]);
        assert_eq!(run.status, 0, "{}", run.stderr);
    }
}

#[test]
fn every_key_that_is_commented_out_exists_and_the_limits_are_the_defaults() {
    let (head, rest) = COMMENTED.split_once("#[panel.").unwrap();
    let (panels, limits) = rest.split_once("#[limits]").unwrap();
    for panel in panels.split("#[panel.") {
        let text = format!("{head}[panel.{panel}[limits]{limits}");
        let lines = text
            .lines()
            .filter(|line| !line.starts_with("# "))
            .map(|line| line.trim_start_matches('#').replace("GREY", "Y12"));
        assert_eq!(Config::parse(&lines.collect::<Vec<_>>().join("\n")).unwrap().limits, Limits::default());
    }
}

#[test]
fn a_mistake_is_refused_with_its_cause() {
    let second_camera =
        "[[camera]]\ndevice = '/dev/video1'\nformat = 'GREY'\nwidth_px = 640\nheight_px = 480\n[trigger]";
    let cases = [
        ("width_mm = 250", "width_cm = 25", "unknown field `width_cm`"),
        ("width_mm = 250", "width_mm = 0.25", "bed.width_mm is 0.25, but must be from 20"),
        ("width_mm = 250", "width_mm = nan", "bed.width_mm is NaN"),
        ("format = \"GREY\"", "format = \"RGB3\"", "expected one of `GREY`"),
        ("#crop_px = [0, 0,", "crop_px = [9, 0,", "inside the picture"),
        ("[trigger]", second_camera, "/dev/v4l/by-path"),
        ("source = \"gpio\"", "source = \"serial\"", "go together"),
        ("\nheartbeat =", "\nwarn =", "would run on if this box died"),
        ("\nacknowledge =", "\nbypass =", "could never be cleared"),
        ("line = 9", "line = 8", "line 8 of your-chip is used twice"),
        ("#[limits]", "[limits]\nblind_in_a_row = 11", "limits.blind_in_a_row"),
    ];
    for (right, wrong, cause) in cases {
        let error = Config::parse(&COMMENTED.replace(right, wrong)).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
