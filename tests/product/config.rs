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
        ("width_mm = 250", "widht_mm = 250", "likely fix: write width_mm"),
        ("width_mm = 250", "width = 250", "likely fix: write width_mm"),
        ("width_mm = 250", "width_cm = 25", "likely fix: write width_mm = 250"),
        ("width_mm = 250", "width_mm = 25cm", "likely fix: write width_mm = 250"),
        ("width_mm = 250", "width_mm = \"250 mm\"", "likely fix: write width_mm = 250"),
        ("width_mm = 250", "width_mm = 250,5", "likely fix: write width_mm = 250.5"),
        ("width_mm = 250", "width_mm = 0.25", "must be from 20 to 1500; if that is in m, write 250"),
        ("width_mm = 250", "width_mm = nan", "bed.width_mm is NaN"),
        ("#layer_um = 30", "layer_um = 0.03", "if that is in mm, write 30"),
        ("#settle_ms = 100", "settle_s = 0.2", "likely fix: write settle_ms = 200"),
        ("#mode = \"armed\"", "mode = \"Observe\"", "likely fix: write observe"),
        ("#mode = \"armed\"", "mode = observe", "likely fix: write mode = \"observe\""),
        ("#waive_dead_man = false", "waive_dead_man = yes", "likely fix: write waive_dead_man = true"),
        ("#severe_mm2 = 50", "severe_mm2 = 60", "severe_mm2 belongs in [limits]"),
        ("#[journal]", "[jurnal]", "likely fix: write journal"),
        ("format = \"GREY\"", "format = \"GRAY\"", "likely fix: write GREY"),
        ("#crop_px = [0, 0,", "crop_px = [9, 0,", "inside the picture"),
        ("[trigger]", second_camera, "/dev/v4l/by-path"),
        ("source = \"gpio\"", "source = \"serial\"", "go together"),
        (
            "heartbeat = { chip = \"your-chip\", line = 9 }",
            "heartbeat = { chip = \"your-chip\", line = 8 }",
            "used twice, also by contacts.permit",
        ),
        ("#[limits]", "[limits]\nblind_in_a_row = 11", "limits.blind_in_a_row is 11"),
        ("#[[exclude]]", "[[exclude]]\ny_mm = [0, 20]\nx_mm = [300, 320]", "starting on the plate"),
    ];
    for (right, wrong, cause) in cases {
        let text = COMMENTED.replacen(right, wrong, 1);
        let mistaken = wrong
            .lines()
            .rfind(|line| {
                !line.starts_with("[trigger")
                    && !["format = 'GREY'", "width_px = 640", "height_px = 480"].contains(line)
            })
            .unwrap();
        let line = 1 + text.lines().position(|line| line.starts_with(mistaken)).unwrap();
        for text in [text.clone(), format!("\u{feff}{}", text.replace('\n', "\r\n"))] {
            let error = Config::parse(&text).unwrap_err().to_string();
            assert!(
                error.starts_with(&format!("line {line}: ")) && error.contains(cause),
                "{wrong}: {error}"
            );
        }
    }
}

#[test]
fn the_service_names_the_file_and_touches_nothing() {
    let folder = tempdir().unwrap();
    let (path, runtime) = (folder.path().join("ours.toml"), folder.path().join("run"));
    fs::write(&path, COMMENTED.replace("\nheartbeat =", "\nwarn =")).unwrap();
    let run = layerguard(&[&"run", &"--config", &path, &"--runtime-folder", &runtime]);
    assert!(
        run.stderr.contains("ours.toml: line ") && run.stderr.contains("would run on if this box died"),
        "{}",
        run.stderr
    );
    assert_eq!((run.status, runtime.exists()), (1, false));
}
