//! The options of the commands that reach nodes.

use crate::remote::program::Program;
use crate::remote::ssh::Ssh;

#[derive(clap::Args)]
pub struct SshArguments {
    /// Reach nodes with `COMMAND DESTINATION REMOTE-COMMAND` instead of ssh
    #[arg(long, value_name = "COMMAND", env = "NODEPACK_SSH", hide_env_values = true, value_parser = client)]
    ssh: Option<Client>,
}

#[derive(clap::Args)]
pub struct FleetArguments {
    #[command(flatten)]
    pub ssh: SshArguments,
    /// How many nodes to talk to at once
    #[arg(long, value_name = "N", default_value = "32", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub connections: u16,
}

/// An empty variable stands for none.
#[derive(Clone)]
struct Client(Option<Program>);

fn client(command: &str) -> Result<Client, String> {
    if command.is_empty() {
        return Ok(Client(None));
    }
    Ok(Client(Some(Program::parse(command)?)))
}

impl From<SshArguments> for Ssh {
    fn from(arguments: SshArguments) -> Self {
        Self::new(arguments.ssh.and_then(|client| client.0))
    }
}
