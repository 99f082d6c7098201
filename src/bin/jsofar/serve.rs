//! `jsofar serve`.

use std::time::Duration;

use clap::Args;
use jsofar::serve::{Config, Gateway, Hooks, RetryInvalid};

use crate::args::{MappingArgs, TurnArgs};
use crate::failure::{Failure, Outcome};
use crate::output::diagnose;

#[derive(Args)]
pub struct ServeArgs {
    /// The address to listen on; beyond loopback it needs JSOFAR_TOKEN
    #[arg(long, default_value = "127.0.0.1")]
    host: String,
    /// The port; 0 picks a free one
    #[arg(long, default_value_t = 8787)]
    port: u16,
    /// An OpenAI-compatible server, whose key is read from JSOFAR_UPSTREAM_KEY
    #[arg(long, value_name = "BASE_URL")]
    upstream: Option<String>,
    /// The model for an AG-UI run that names none
    #[arg(long, default_value = "fixture/plan")]
    model: String,
    #[command(flatten)]
    mapping: MappingArgs,
    /// On a chat completion, give the model a refused call's issues and ask again, at most N times
    #[arg(long, value_name = "N", default_value_t = 0)]
    retry_invalid: u32,
    /// Let pages from this origin call the gateway
    #[arg(long, value_name = "ORIGIN")]
    allow_origin: Vec<String>,
    #[command(flatten)]
    turn: TurnArgs,
    /// The size of a request, of a reply that is not streamed, and of one line of a stream [default: 16 MiB]
    #[arg(long, value_name = "BYTES", help_heading = "Limits")]
    max_body_bytes: Option<usize>,
    /// The connections that may be open at once; more are answered with status 503 [default: 4096]
    #[arg(long, value_name = "N", help_heading = "Limits")]
    max_connections: Option<usize>,
    /// How long connecting to the upstream may take [default: 10]
    #[arg(long, value_name = "SECONDS", help_heading = "Limits")]
    connect_timeout: Option<u32>,
    /// How long the upstream may be silent, and a client may take over its request or go without reading [default: 300]
    #[arg(long, value_name = "SECONDS", help_heading = "Limits")]
    silence_timeout: Option<u32>,
    /// How long open requests may go on after SIGTERM [default: 30]
    #[arg(long, value_name = "SECONDS", help_heading = "Limits")]
    drain_timeout: Option<u32>,
}

fn set<T>(config: Config, value: Option<T>, setter: fn(Config, T) -> Config) -> Config {
    value.into_iter().fold(config, setter)
}

impl ServeArgs {
    fn config(&self) -> Outcome<Config> {
        let secret = |name: &str| std::env::var(name).unwrap_or_default();
        let seconds = |seconds: Option<u32>| seconds.map(|seconds| Duration::from_secs(seconds.into()));
        let config = Config::new()
            .listen(&self.host, self.port)
            .model(&self.model)
            .mapping(self.mapping.mapping()?)
            .options(self.turn.options());
        let config = config.upstream_key(secret("JSOFAR_UPSTREAM_KEY")).token(secret("JSOFAR_TOKEN"));
        let config = self.allow_origin.iter().map(String::as_str).fold(config, Config::allow_origin);
        let config = set(config, self.upstream.clone(), Config::upstream);
        let config = set(
            config,
            (self.retry_invalid > 0).then(|| Hooks::new().with(RetryInvalid::new(self.retry_invalid))),
            Config::hooks,
        );
        let config = set(config, self.max_body_bytes, Config::max_body_bytes);
        let config = set(config, self.max_connections, Config::max_connections);
        let config = set(config, seconds(self.connect_timeout), Config::connect_timeout);
        let config = set(config, seconds(self.silence_timeout), Config::silence_timeout);
        Ok(set(config, seconds(self.drain_timeout), Config::drain_timeout))
    }
}

pub fn run(args: &ServeArgs) -> Outcome {
    let config = args.config()?;
    tracing_subscriber::fmt().with_writer(std::io::stderr).with_target(false).init();
    // Each stream takes two sockets, and the usual soft limit is 1,024. Failing leaves it as it was.
    let _ = rlimit::increase_nofile_limit(65_536);
    let runtime = tokio::runtime::Runtime::new().map_err(|error| Failure::about("serve", error))?;
    let served = runtime.block_on(async {
        let gateway = Gateway::bind(config).await?;
        let (address, serving) = (gateway.address(), gateway.run());
        diagnose(format_args!("listening on http://{address}"));
        serving.await
    });
    served.map_err(|error| Failure::about("serve", error))
}
