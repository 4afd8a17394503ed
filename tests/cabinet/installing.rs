//! Calibrating from live cameras, and the install guide from its first command to its last.

use std::{fs, thread};

use layerguard::{
    bed::resize,
    camera::Frame,
    policy::State,
    sim::{Build, Story},
};

use crate::{
    cabinet::{Cabinet, sleep},
    mounting::{Mounted, PAIR, SINGLE, overhead},
};

const GUIDE: &str = include_str!("../../docs/install.md");

/// Fewer pixels, for the emulator's sake.
fn small(frame: Frame) -> Frame {
    resize(&frame, None, (frame.width() * 3 / 32 * 8, frame.height() * 3 / 32 * 8))
}

fn coat(build: &Build, cameras: &[Mounted], layer: u32) -> Vec<Frame> {
    cameras.iter().map(|camera| small(camera.photograph(build, &build.recoat(layer)))).collect()
}

fn show(cabinet: &Cabinet, frames: Vec<Frame>) {
    (1..).zip(frames).for_each(|(number, frame)| cabinet.feed(number, b'L', &[frame]));
}

/// Lays the grid and spreads the coats as `calibrate` asks for them. `run` gets what to put before and after it.
fn attend_calibration(
    cabinet: &Cabinet,
    build: &Build,
    cameras: &[Mounted],
    run: impl FnOnce(String, String) + Send,
) {
    let (share, grids) =
        (&cabinet.host.names().share.1, cameras.iter().map(|camera| small(camera.grid())).collect());
    let (enter, asked) = (cabinet.share().join("enter"), cabinet.share().join("asked"));
    _ = (fs::remove_file(&enter), fs::remove_file(&asked));
    let keyboard =
        format!("for key in 1 2 3; do until grep -qs $key {share}/enter; do sleep 0.2; done; echo; done | ");
    thread::scope(|scope| {
        let command = scope.spawn(|| run(keyboard, format!(" 2>{share}/asked")));
        for (key, frames) in (1..).zip([grids, coat(build, cameras, 15), coat(build, cameras, 16)]) {
            let is_asked =
                |text: String| text.matches("press Enter").count() >= key || text.contains("error: ");
            while !command.is_finished() && !fs::read_to_string(&asked).is_ok_and(is_asked) {
                sleep(0.1);
            }
            (1..).zip(frames).for_each(|(number, frame)| _ = cabinet.write_feed(number, b'L', &[frame]));
            sleep(2.0);
            fs::write(&enter, (1..=key).map(|key| key.to_string()).collect::<String>()).unwrap();
        }
    });
}

#[test]
fn two_live_cameras_are_calibrated_and_the_service_then_notices_a_knock() {
    let build = overhead(Story::Torn).next().unwrap();
    let cabinet = Cabinet::with("serial", &coat(&build, &PAIR, 15), |config| config);
    let calibrate = format!("calibrate --grid --config {}", cabinet.host.names().config);
    cabinet.expect_permits(true);
    assert!(cabinet.types(&calibrate, 1).contains("the service has the cameras"));
    cabinet.stop();
    attend_calibration(&cabinet, &build, &PAIR, |keyboard, screen| {
        _ = cabinet.host.shell(&format!("{keyboard} $layerguard {calibrate} {screen}"))
    });
    cabinet.host.start();
    cabinet.expect_permits(true);

    let knocked = [PAIR[0], Mounted { aim_mm: (PAIR[1].aim_mm.0 + 4.0, PAIR[1].aim_mm.1), ..PAIR[1] }];
    show(&cabinet, coat(&build, &knocked, 52));
    assert_eq!(cabinet.trigger(52), State::Blind);
    cabinet.expect_panel("camera moved");
    show(&cabinet, coat(&build, &PAIR, 54));
    assert_eq!(cabinet.trigger(54), State::Stop);
    let status: serde_json::Value = serde_json::from_str(&cabinet.types("status --json", 0)).unwrap();
    let [x, y] = [0, 1].map(|axis| status["place_mm"][axis].as_f64().unwrap() as f32);
    assert!(build.failure.unwrap().place.grown(2.0).contains((x, 250.0 - y)), "{status}");
}

#[test]
#[ignore = "needs the rig"]
fn the_install_guide_leads_word_for_word_from_the_package_to_an_armed_service() {
    let build = overhead(Story::Healthy).next().unwrap();
    let cabinet = Cabinet::with("serial", &coat(&build, &[SINGLE], 15), |config| {
        config.replace("'armed'", "'observe'")
    });
    let config = cabinet.share().join("layerguard.toml");
    cabinet.host.shell(
        "apt purge -qy layerguard; userdel layerguard; rm -rf /etc/layerguard $runtime $state/*; chown root: $state; \
         useradd -m installer; cp /root/*.deb /home/installer; echo 'installer ALL=NOPASSWD: ALL' >/etc/sudoers.d/installer; \
         printf '#!/bin/sh\\nfor file; do :; done\\ncat /share/layerguard.toml >$file\\n' >/usr/bin/editor; chmod +x /usr/bin/editor",
    );
    let typed = |keyboard: &str, command: &str, screen: &str| {
        let said = cabinet
            .host
            .shell(&format!("cd /home/installer; {keyboard} sudo -u installer env {command} {screen}"));
        println!("$ {command}\n{said}");
        said
    };

    let commands =
        GUIDE.split("```sh\n").skip(1).flat_map(|block| block.split("```").next().unwrap().lines());
    let mut last = String::new();
    for command in commands {
        if command.ends_with("calibrate --grid") {
            attend_calibration(&cabinet, &build, &[SINGLE], |keyboard, screen| {
                _ = typed(&keyboard, command, &screen)
            });
            continue;
        } else if command.ends_with("commission") {
            for layer in 17..=19 {
                show(&cabinet, coat(&build, &[SINGLE], layer));
                cabinet.trigger(layer);
            }
        } else if command.contains("first armed build") {
            fs::write(&config, fs::read_to_string(&config).unwrap().replace("'observe'", "'armed'")).unwrap();
        } else if command.contains(" ack ") {
            cabinet.expect_permits(true);
            let lit = coat(&build, &[SINGLE], 20);
            cabinet.show(Frame::from_pixel(lit[0].width(), lit[0].height(), [2].into()));
            assert_eq!(
                [1, 2, 3].map(|layer| cabinet.trigger(layer)),
                [State::Blind, State::Blind, State::Stop]
            );
            cabinet.expect_permits(false);
            show(&cabinet, lit);
        }
        last = typed("", command, "2>&1");
    }
    cabinet.expect_permits(true);
    assert!(last.contains("mode     armed\n"), "{last}");
    let outsider = cabinet.host.shell("sudo -u installer layerguard status 2>&1 || true; adduser installer layerguard; sudo -u installer layerguard status");
    assert!(
        outsider.contains("only the service's group may ask") && outsider.contains("mode     armed"),
        "{outsider}"
    );
    // The next scenario gets a fresh box.
    cabinet.host.power_off();
}
