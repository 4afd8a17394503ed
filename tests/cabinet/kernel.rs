//! What only the virtual box can show: a kernel's camera driver, and the package under systemd.

use layerguard::{
    policy::State,
    sim::Story,
    stop_line::{Message, Text},
};

use crate::cabinet::{Cabinet, MARGIN, build, sleep};

const VIVID: &str = "/dev/v4l/by-path/platform-vivid.0-video-index0";
const BLACK: u32 = 5;
const WHITE: u32 = 6;
const DISCONNECT: u32 = 0x00f0_f000 + 65;
const FATAL_STREAMING_ERROR: u32 = 0x00f0_f000 + 70;

/// The kernel's test camera in place of the loopback one, in this format. The clock in its picture keeps it from being frozen.
fn vivid(format: &str, pattern: u32) -> Cabinet {
    let first = image::GrayImage::new(640 - MARGIN, 360);
    let camera = format!(
        "'{VIVID}'\nformat = '{format}'\ngain = 100\ncontrols = {{ test_pattern = {pattern}, osd_text_mode = 1 }}"
    );
    let cabinet = Cabinet::with("serial", &[first], |config| {
        config.replace("'/dev/camera1'\nformat = 'GREY'", &camera)
    });
    cabinet.host.shell("modprobe vivid node_types=1");
    cabinet
}

#[test]
#[ignore = "needs the rig"]
fn each_raw_format_keeps_white_white_and_black_black() {
    for format in ["GREY", "Y10", "Y12", "Y16", "YUYV"] {
        for (pattern, verdict) in [(WHITE, "glare"), (BLACK, "too dark")] {
            vivid(format, pattern).expect_panel(verdict);
        }
    }
}

#[test]
#[ignore = "needs the rig"]
fn a_driver_that_errs_or_is_unplugged_is_reopened() {
    let cabinet = vivid("GREY", WHITE);
    let control = |id: u32| cabinet.host.shell(&format!("stand-ins press {VIVID} {id}"));
    cabinet.expect_panel("glare");

    // Once it is closed, the test camera is back at once.
    for (fault, error) in [(FATAL_STREAMING_ERROR, "Input/output error"), (DISCONNECT, "No such device")] {
        control(fault);
        cabinet.expect("the error, and a new stream", || {
            cabinet
                .host
                .log()
                .rsplit_once(&format!("camera 1: {error}"))
                .is_some_and(|(_, later)| later.contains("camera 1 works"))
        });
    }
}

#[test]
#[ignore = "needs the rig"]
fn rule_19_an_upgrade_waits_until_the_service_is_idle() {
    let first = build(Story::Healthy).recoat(30);
    let cabinet =
        Cabinet::with("serial", &[first], |config| config.replace("layer_time_s = 30", "layer_time_s = 2"));
    let process = || cabinet.host.shell("echo $service");
    cabinet.expect_permits(true);
    assert_ne!(cabinet.trigger(30), State::Blind);
    let old = process();
    assert_eq!(cabinet.host.shell("stat -c %U /proc/$service").trim(), "layerguard");
    cabinet.host.shell("dpkg --install /root/layerguard_arm64.deb");
    sleep(10.0);
    assert_eq!((process(), cabinet.printer().permits()), (old.clone(), [true; 3]));
    cabinet.say(Message::Build { job: Text::default() });
    cabinet.expect("a new process", || ![old.trim(), ""].contains(&process().trim()));
    cabinet.expect_permits(true);
}

#[test]
#[ignore = "needs the rig"]
fn pins_that_outlive_a_killed_service_are_opened_even_if_it_cannot_start_again() {
    let cabinet = Cabinet::new("serial", &[build(Story::Healthy).recoat(30)]);
    cabinet.host.shell("echo mistyped >/etc/layerguard/layerguard.toml; kill -KILL $service");
    cabinet.expect("every pin to be low", || cabinet.printer().pins == [false; 5]);
    // More than systemd's usual limit of five starts.
    sleep(20.0);
    cabinet.host.shell("cp /share/layerguard.toml /etc/layerguard");
    cabinet.expect_permits(true);
}
