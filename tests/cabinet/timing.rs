//! The service's figures in `docs/figures.md`, for `make bench`.

use std::time::{Duration, Instant};

use layerguard::{bed::resize, policy::State, sim::Story, stop_line::Message};

use crate::{
    cabinet::{Cabinet, build, sleep},
    stopping::halves,
};

const LAYERS: u32 = 500;

#[test]
#[ignore = "a benchmark"]
fn the_service_from_trigger_to_output() {
    let build = build(Story::Healthy);
    let frames: Vec<_> =
        (40..48).map(|layer| halves(&resize(&build.recoat(layer), None, (1936, 1936)))).collect();
    let cabinet = Cabinet::with("serial", &frames[0], |config| {
        config.replace("format =", "frames_per_s = 10\nformat =")
    });
    let memory = || cabinet.host.shell("grep -E 'VmRSS|VmHWM' /proc/$service/status | xargs");
    let start = Instant::now();
    let permitted = cabinet.expect_permits(true);
    cabinet.trigger(99);
    println!("start to permit: {permitted:.2?}; to the first verdict: {:.2?}", start.elapsed());

    let time = |layer: u32| {
        (1..)
            .zip(&frames[(layer as usize + 1) % frames.len()])
            .for_each(|(camera, half)| _ = cabinet.write_feed(camera, b'L', std::slice::from_ref(half)));
        if layer.is_multiple_of(100) {
            print!("after {} layers: {}", layer - 100, memory());
        }
        // A machine does not keep step with the camera.
        sleep((layer % 10) as f32 / 100.0);
        cabinet.printer().heard.clear();
        let start = Instant::now();
        assert!(matches!(cabinet.trigger(layer), State::Ok | State::Warn));
        let heard = &cabinet.printer().heard;
        heard.iter().find(|(_, packet)| matches!(packet.message, Message::Heartbeat { layer: judged, .. } if judged == layer)).unwrap().0 - start
    };
    let mut times: Vec<Duration> = (100..100 + LAYERS).map(time).collect();
    times.sort();
    println!(
        "trigger to output: p50 {:.0?}, p99 {:.0?}",
        times[times.len() / 2],
        times[times.len() * 99 / 100]
    );

    // A tick is 10 ms, so ticks a second are per cent of a core.
    let ticks =
        || cabinet.host.shell("awk '{print $14 + $15}' /proc/$service/stat").trim().parse::<f32>().unwrap();
    let before = ticks();
    sleep(20.0);
    println!("waiting for a layer: {:.1} % of one core", (ticks() - before) / 20.0);
    print!("at the end: {}{}", memory(), cabinet.host.shell("cd $state; du -b memory.* journal/*/[rtf]*"));

    let time_command = |command: &str| {
        let start = Instant::now();
        cabinet.types(command, 0);
        println!("{}: {:.0?}", command.split(' ').next().unwrap(), start.elapsed());
    };
    time_command("status");
    cabinet.stop();
    time_command(&format!("doctor --config {}", cabinet.host.names().config));
}
