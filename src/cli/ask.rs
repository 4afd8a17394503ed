//! `layerguard status`, `ack` and `job`

use std::{
    env,
    io::{self, Write},
};

use anyhow::{Context, Result, bail};

use super::places::Runtime;
use crate::control::Request;

#[derive(clap::Args)]
pub struct Asking {
    /// Print the status as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    runtime: Runtime,
}

#[derive(clap::Args)]
pub struct Ack {
    /// The stop's number, as the panel and `status` show it
    stop: Option<u32>,
    /// What you found, and what you did
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    why: String,
    /// [default: your login name]
    #[arg(long, value_name = "NAME")]
    who: Option<String>,
    #[command(flatten)]
    asking: Asking,
}

#[derive(clap::Args)]
pub struct Job {
    name: String,
    /// Begin a new build, which clears the last one's evidence
    #[arg(long)]
    new: bool,
    #[command(flatten)]
    asking: Asking,
}

impl Asking {
    pub fn run(&self, request: Request) -> Result<()> {
        let snapshot = request.ask(&self.runtime.runtime_folder)?;
        let text = if self.json { serde_json::to_string(&snapshot)? } else { snapshot.to_string() };
        Ok(writeln!(io::stdout(), "{text}")?)
    }
}

impl Ack {
    pub fn run(self) -> Result<()> {
        let Some(stop) = self.stop else {
            let snapshot = Request::Status.ask(&self.asking.runtime.runtime_folder)?;
            let stop = snapshot.stop.context("no stop stands")?;
            bail!(
                "name the stop that you mean, as in `layerguard ack {stop} --why ...`. Stop {stop} is: {}",
                snapshot.reason
            );
        };
        let who = self
            .who
            .or_else(|| env::var("SUDO_USER").or_else(|_| env::var("USER")).ok())
            .context("say who you are, with --who")?;
        self.asking.run(Request::Acknowledge { stop, who, why: self.why })
    }
}

impl Job {
    pub fn run(self) -> Result<()> {
        self.asking.run(Request::Job { name: self.name, is_new: self.new })
    }
}
