//! Under the same proxy variables, `fetch` takes the way that curl takes. Every server is on loopback.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Command, Output};
use std::sync::{Arc, Mutex};
use std::thread;

use crate::support::{Work, judge_all};

type Log = Arc<Mutex<Vec<String>>>;

/// Starts a server that notes each request, and gives its port. As a proxy it answers for the far end.
fn serve(name: &'static str, log: &Log) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let log = Arc::clone(log);
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            // A client may hang up at any point.
            answer(&stream, name, &log).ok();
        }
    });
    port.to_string()
}

fn answer(mut stream: &TcpStream, name: &str, log: &Log) -> io::Result<()> {
    let note = |what: &str| log.lock().unwrap().push(format!("{name}: {what}"));
    let mut reader = BufReader::new(stream);
    match reader.fill_buf()?.first() {
        Some(0x16) => {
            note("TLS");
            return Ok(());
        }
        Some(5) => {
            reader.read_exact(&mut [0; 2])?;
            stream.write_all(&[5, 0])?;
            let mut request = [0; 300];
            let length = stream.read(&mut request)?;
            note(&format!("SOCKS5 {:?}", &request[..length]));
            stream.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])?;
            return answer(stream, name, log);
        }
        _ => {}
    }
    let lines = reader.lines().map_while(Result::ok);
    let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    let Some((request, headers)) = head.split_first() else {
        return Ok(());
    };
    let matters = |line: &String| line.starts_with("host:") || line.contains("authorization:");
    let mut headers: Vec<String> = headers
        .iter()
        .map(|line| line.to_lowercase())
        .filter(matters)
        .collect();
    headers.sort();
    note(&format!("{request} {headers:?}"));
    if request.starts_with("CONNECT") {
        stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
        return answer(stream, name, log);
    }
    let target = request.split(' ').nth(1).unwrap();
    let status = match target.split_once("?to=") {
        Some((_, location)) => format!("302 Found\r\nLocation: {location}"),
        None => "404 Not Found".into(),
    };
    write!(
        stream,
        "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: 0\r\n\r\n"
    )
}

/// An origin and two proxies, whose ports stand in texts as `%O`, `%A` and `%B`.
struct Network {
    log: Log,
    ports: [(&'static str, String); 3],
    work: Work,
}

impl Network {
    fn new() -> Self {
        let log = Log::default();
        let ports = ["%O", "%A", "%B"].map(|name| (name, serve(name, &log)));
        Self {
            log,
            ports,
            work: Work::new(),
        }
    }

    fn filled(&self, text: &str) -> String {
        let fill = |text: String, (name, port): &(&str, String)| text.replace(name, port);
        self.ports.iter().fold(text.to_owned(), fill)
    }

    /// `variables` are separated by semicolons.
    fn run(&self, command: &mut Command, variables: &str) -> Output {
        command
            .env_clear()
            .env("HOME", self.work.path(""))
            .current_dir(self.work.path(""));
        let variables = self.filled(variables);
        command.envs(variables.split(';').filter_map(|pair| pair.split_once('=')));
        command.output().unwrap()
    }

    fn fetch(&self, url: &str, variables: &str) -> Output {
        let (url, digest) = (self.filled(url), "a".repeat(64));
        let profile = format!(
            "version: 1.34.3\nbinaries: {{kubelet: {{url: '{url}', sha256: {digest}}}}}\nhosts: {{a: }}"
        );
        self.work.write("profiles/p.yaml", &profile);
        let mut fetch = Command::new(env!("CARGO_BIN_EXE_nodepack"));
        self.run(fetch.args(["fetch", "--retries", "0"]), variables)
    }

    fn take_requests(&self) -> Vec<String> {
        std::mem::take(&mut self.log.lock().unwrap())
    }
}

const HTTP: &str = "http://localhost:%O/k";
const HTTPS: &str = "https://localhost:%O/k";
const ADDRESS: &str = "http://127.0.0.1:%O/k";

#[test]
fn fetch_takes_the_way_that_curl_takes() {
    let mut cases = vec![
        (HTTP, String::new()),
        (
            "http://me:p%2Fw@localhost:%O/k?to=/l",
            "http_proxy=u:a%40b@127.0.0.1:%A".into(),
        ),
        (
            "http://me:pw@localhost:%O/k?to=http://127.0.0.1:%O/l",
            "http_proxy=127.0.0.1:%A;no_proxy=localhost".into(),
        ),
        (
            "http://127.0.0.1:%O/k?to=http://localhost:%O/l",
            "http_proxy=u:p@127.0.0.1:%A;no_proxy=localhost".into(),
        ),
        (
            "http://localhost:%O/k?to=https://localhost:%O/l",
            "http_proxy=127.0.0.1:%A;https_proxy=127.0.0.1:%B".into(),
        ),
        (ADDRESS, "ALL_PROXY=socks5://127.0.0.1:%A".into()),
    ];
    for variables in [
        "http_proxy=http://127.0.0.1:%A/",
        "HTTPS_PROXY=http://u:a%40b@127.0.0.1:%A",
        "https_proxy=127.0.0.1:%A;HTTPS_PROXY=127.0.0.1:%B",
        "https_proxy=;HTTPS_PROXY=127.0.0.1:%B",
        "all_proxy=127.0.0.1:%A;ALL_PROXY=127.0.0.1:%B;HTTP_PROXY=127.0.0.1:%B",
        "ALL_PROXY=127.0.0.1:%A;http_proxy=127.0.0.1:%B;HTTPS_PROXY=127.0.0.1:%B",
        "ALL_PROXY=socks5h://127.0.0.1:%A",
        "ALL_PROXY=https://127.0.0.1:%A",
        "ALL_PROXY=127.0.0.1:%A;no_proxy=other;NO_PROXY=localhost",
    ] {
        cases.extend([HTTP, HTTPS].map(|url| (url, variables.into())));
    }
    for list in [
        "*",
        "a, LOCALHOST",
        ".localhost",
        "host",
        "localhost:%O",
        "127.0.0.1",
        "a , 127.0.0.0/8",
        "127.0.0.2/32",
        "0.0.1",
    ] {
        cases.extend(
            [HTTP, ADDRESS].map(|url| (url, format!("http_proxy=127.0.0.1:%A;NO_PROXY={list}"))),
        );
    }
    judge_all(&cases, |(url, variables)| {
        let network = Network::new();
        let mut curl = Command::new("/usr/bin/curl");
        network.run(curl.arg("--location").arg(network.filled(url)), variables);
        let of_curl = network.take_requests();
        let output = network.fetch(url, variables);
        let ours = network.take_requests();
        if ours == of_curl && !ours.is_empty() {
            return Ok(());
        }
        let said = String::from_utf8_lossy(&output.stderr);
        Err(format!(
            "{url} with {variables}\ncurl: {of_curl:?}\nours: {ours:?}\n{said}"
        ))
    });
}
