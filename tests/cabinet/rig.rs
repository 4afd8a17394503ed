//! QEMU as the box: aarch64 Linux with systemd and the package's files, as `tests/rig/` sets them up.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    os::unix::net::{UnixListener, UnixStream},
    path::PathBuf,
    process::{Child, Command},
    sync::Mutex,
    time::Duration,
};

use image::{RgbImage, imageops};
use serde_json::{Value, json};
use tempfile::tempdir;

use crate::{
    cabinet::{Host, Input, Names, mortal, spawn_for_good},
    printer::Wire,
};

const MACHINE: &str = "-M virt -cpu cortex-a76 -smp 2 -accel tcg -m 1024 -no-reboot -nic none -display none -serial file:console.log \
    -kernel vmlinuz -initrd boot.cpio -drive file=disk,format=raw,if=virtio -virtfs local,path=share,mount_tag=share,security_model=none \
    -device bochs-display,xres=640,yres=480,romfile= -device pci-serial,chardev=controller -device pci-serial,chardev=relay \
    -device virtio-serial-pci -device virtconsole,chardev=shell -device virtconsole,chardev=pins -mon chardev=monitor,mode=control";
/// The PL061's data register.
const PINS: &str = "xp /1wd 0x90303fc";

type Channel = Mutex<Option<BufReader<UnixStream>>>;

pub struct Rig {
    names: Names,
    folder: PathBuf,
    qemu: Mutex<Option<Child>>,
    shell: Channel,
    pins: Channel,
    monitor: Channel,
}

/// Sends a line, and gives the lines that come back, up to the one that ends the answer. `None` if the power is off.
fn talk(channel: &Channel, line: &str, is_last: impl Fn(&str) -> bool) -> Option<Vec<String>> {
    let mut channel = channel.lock().unwrap();
    let channel = channel.as_mut()?;
    writeln!(channel.get_mut(), "{line}").ok()?;
    let mut answer = Vec::new();
    while answer.last().is_none_or(|line: &String| !is_last(line)) {
        answer.push(channel.lines().next()?.ok()?);
    }
    Some(answer)
}

impl Rig {
    pub fn new(folder: PathBuf) -> Self {
        let share = folder.join("share");
        _ = fs::remove_dir_all(&share);
        fs::create_dir(&share).unwrap();
        let format = Command::new("/sbin/mke2fs")
            .args(["-qF", "-t", "ext4", "-m", "0", "disk", "64M"])
            .current_dir(&folder)
            .output();
        assert!(format.unwrap().status.success());
        let names = Names {
            share: (share, "/share".into()),
            scratch: "/dev".into(),
            outputs: "9030000.pl061".into(),
            inputs: "inputs".into(),
            ports: ["/dev/ttyS0".into(), "/dev/ttyS1".into()],
            panel: "/dev/fb0".into(),
            stand_ins: "stand-ins".into(),
            config: "/etc/layerguard/layerguard.toml".into(),
            hung_after_s: 15,
        };
        Self {
            names,
            folder,
            qemu: Mutex::new(None),
            shell: Mutex::new(None),
            pins: Mutex::new(None),
            monitor: Mutex::new(None),
        }
    }

    fn ask_qemu(&self, command: &str, arguments: Value) -> Option<Value> {
        let request = json!({"execute": command, "arguments": arguments}).to_string();
        let answer = talk(&self.monitor, &request, |line| {
            line.starts_with("{\"return") || line.starts_with("{\"error")
        })?;
        serde_json::from_str::<Value>(answer.last()?).ok()?.get("return").cloned()
    }
}

impl Host for Rig {
    fn names(&self) -> &Names {
        &self.names
    }

    fn shell(&self, command: &str) -> String {
        let line = format!(
            "(set -e; state=/var/lib/layerguard; runtime=/run/layerguard; layerguard=layerguard; service=$(pidof layerguard || true); {command}\n) </dev/null; echo \"\nstatus $?\""
        );
        let mut answer =
            talk(&self.shell, &line, |line| line.starts_with("status ")).expect("the box does not answer");
        assert_eq!(answer.pop().unwrap(), "status 0", "{command}: {answer:?}");
        answer.join("\n")
    }

    fn power_on(&self) -> Option<[Box<dyn Wire>; 2]> {
        let mut qemu = self.qemu.lock().unwrap();
        if qemu.is_some() {
            return None;
        }
        // Elsewhere than the rig's folder, because a socket's path must be short.
        let sockets = tempdir().unwrap();
        let mut command = mortal("qemu-system-aarch64");
        command.args(MACHINE.split_whitespace()).current_dir(&self.folder);
        command.args(["-append", "console=ttyAMA0 quiet panic=-1 systemd.mask=serial-getty@ttyAMA0.service systemd.mask=serial-getty@hvc0.service systemd.mask=getty.target systemd.mask=systemd-logind.service"]);
        let listeners = ["controller", "relay", "shell", "pins", "monitor"].map(|name| {
            let path = sockets.path().join(name);
            command.args(["-chardev", &format!("socket,id={name},path={}", path.display())]);
            UnixListener::bind(path).unwrap()
        });
        *qemu = Some(spawn_for_good(command));
        let [controller, relay, shell, pins, monitor] =
            listeners.map(|listener| listener.accept().unwrap().0);
        for (channel, stream) in [(&self.monitor, monitor), (&self.shell, shell), (&self.pins, pins)] {
            stream.set_read_timeout(Some(Duration::from_secs(300))).unwrap();
            let mut reader = BufReader::new(stream);
            reader.read_line(&mut String::new()).expect("the box did not boot: see console.log");
            *channel.lock().unwrap() = Some(reader);
        }
        self.ask_qemu("qmp_capabilities", json!({}));
        // Only the verdicts' way out differs from what the package installs.
        self.shell(
            "mkdir /etc/systemd/system/layerguard.service.d; printf '%s\\n' [Service] ExecStart= 'ExecStart=/usr/bin/layerguard run --json' \
             StandardError=journal StandardOutput=append:/share/records >/etc/systemd/system/layerguard.service.d/records.conf; systemctl daemon-reload",
        );
        Some([controller, relay].map(|stream| -> Box<dyn Wire> {
            stream.set_read_timeout(Some(Duration::from_millis(10))).unwrap();
            Box::new(stream)
        }))
    }

    fn power_off(&self) {
        if let Some(mut qemu) = self.qemu.lock().unwrap().take() {
            qemu.kill().unwrap();
            qemu.wait().unwrap();
        }
        [&self.shell, &self.pins, &self.monitor]
            .into_iter()
            .for_each(|channel| *channel.lock().unwrap() = None);
    }

    fn connect_camera(&self, number: usize, (width, height): (u32, u32)) -> String {
        let (device, running) = (format!("/dev/video1{number}"), format!("/run/feed{number}"));
        self.shell(&format!(
            "[ -e {running} ] || {{ touch {running}; stand-ins feed /share/feed{number} {device} {width} {height} >/dev/console 2>&1 & sleep 1; }}"
        ));
        device
    }

    fn start(&self) {
        self.shell("cp /share/layerguard.toml /etc/layerguard; systemctl start layerguard");
    }

    fn stop(&self) {
        self.shell("systemctl stop layerguard");
    }

    fn clear(&self) {
        self.shell("systemctl stop layerguard; killall -q stand-ins || true; mount -o remount,rw $state; rm -rf $state/* /run/layerguard /run/feed? /share/records /etc/layerguard/calibration.*");
    }

    fn supervise(&self) {}

    fn pins(&self) -> Option<[bool; 5]> {
        let answer = self.ask_qemu("human-monitor-command", json!({"command-line": PINS}))?;
        let bits: u32 = answer.as_str()?.split_whitespace().last()?.parse().ok()?;
        Some([0, 1, 2, 4, 5].map(|line| bits >> line & 1 == 1))
    }

    fn set(&self, input: Input, active: bool) {
        let pull = if active { "pull-up" } else { "pull-down" };
        talk(
            &self.pins,
            &format!("echo {pull} >/run/inputs/sim_gpio{}/pull; echo done", input as u8),
            |line| line == "done",
        );
    }

    fn panel(&self) -> RgbImage {
        self.ask_qemu("screendump", json!({"filename": "screen.ppm"})).unwrap();
        imageops::resize(
            &image::open(self.folder.join("screen.ppm")).unwrap().into_rgb8(),
            320,
            240,
            imageops::Nearest,
        )
    }

    fn log(&self) -> String {
        let lines = talk(
            &self.shell,
            "journalctl -q -n 60 -o short-monotonic -u layerguard | cat; echo end",
            |line| line == "end",
        );
        lines.unwrap_or_default().join("\n")
    }
}
