//! Asks an HTTP proxy for an `http:` URL as curl does, with the whole URL in the request line.
//!
//! ureq would ask for a tunnel, which proxies commonly allow to port 443 only. So the request goes to
//! the proxy as to a server, for the path `/URL`, and the connection drops that slash.

use ureq::Agent;
use ureq::config::Config;
use ureq::unversioned::resolver::DefaultResolver;
use ureq::unversioned::transport::{
    Buffers, ConnectionDetails, Connector, DefaultConnector, NextTimeout, Transport,
};

const REQUEST_START: &[u8] = b"GET /";

/// Makes an agent for such requests. `config` must not let it use a connection twice.
pub fn agent(config: Config) -> Agent {
    let connector = DefaultConnector::new().chain(ToProxy);
    Agent::with_parts(config, connector, DefaultResolver::default())
}

#[derive(Debug)]
struct ToProxy;

impl<T: Transport> Connector<T> for ToProxy {
    type Out = Connection<T>;

    fn connect(
        &self,
        _: &ConnectionDetails,
        opened: Option<T>,
    ) -> Result<Option<Self::Out>, ureq::Error> {
        Ok(opened.map(|inner| Connection {
            inner,
            has_sent: false,
        }))
    }
}

#[derive(Debug)]
struct Connection<T> {
    inner: T,
    has_sent: bool,
}

impl<T: Transport> Transport for Connection<T> {
    fn buffers(&mut self) -> &mut dyn Buffers {
        self.inner.buffers()
    }

    fn transmit_output(
        &mut self,
        mut amount: usize,
        timeout: NextTimeout,
    ) -> Result<(), ureq::Error> {
        let output = &mut self.inner.buffers().output()[..amount];
        if !self.has_sent && output.starts_with(REQUEST_START) {
            output.copy_within(REQUEST_START.len().., REQUEST_START.len() - 1);
            amount -= 1;
        }
        self.has_sent = true;
        self.inner.transmit_output(amount, timeout)
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, ureq::Error> {
        self.inner.await_input(timeout)
    }

    fn is_open(&mut self) -> bool {
        self.inner.is_open()
    }

    fn is_tls(&self) -> bool {
        self.inner.is_tls()
    }
}
