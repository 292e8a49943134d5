//! GitHub refused a whole SARIF log for one result without a place in a file.

use serde_json::Value;

use crate::host::host;
use crate::reports::{config, inline_file};
use crate::sandbox::Sandbox;

/// Holds a command's log to what GitHub requires, and gives each result as `rule uri:line`.
#[track_caller]
fn places(sandbox: &Sandbox, command: &str) -> Vec<String> {
    let run = |format: &str| {
        let script =
            format!("NODEPACK_TODAY=2040-01-01 nodepack {command} --output-format {format}");
        sandbox.shell(&script).json()
    };
    let log = run("sarif");
    let results = log["runs"][0]["results"].as_array().unwrap();
    assert_eq!(
        results.len(),
        run("json")["findings"].as_array().unwrap().len()
    );
    let rules = log["runs"][0]["tool"]["driver"]["rules"]
        .as_array()
        .unwrap();
    let place = |result: &Value| {
        let rule = rules
            .iter()
            .find(|rule| rule["id"] == result["ruleId"])
            .unwrap();
        for member in ["shortDescription", "fullDescription", "help"] {
            assert!(!rule[member]["text"].as_str().unwrap().is_empty());
        }
        let location = &result["locations"][0]["physicalLocation"];
        let region = &location["region"];
        let number = |member: &str| region[member].as_u64().unwrap();
        let start = (number("startLine"), number("startColumn"));
        assert!((1, 1) <= start && start <= (number("endLine"), number("endColumn")));
        let uri = location["artifactLocation"]["uri"].as_str().unwrap();
        format!("{} {uri}:{}", rule["id"].as_str().unwrap(), start.0)
    };
    results.iter().map(place).collect()
}

#[track_caller]
fn has(sandbox: &Sandbox, command: &str, expected: &str) {
    let places = places(sandbox, command);
    assert!(places.iter().any(|place| place == expected), "{places:#?}");
}

#[test]
fn a_finding_without_a_line_in_a_profile_stands_at_its_host() {
    has(
        &host(""),
        "check --cis",
        "cis-pod-pids-limit profiles/p.yaml:5",
    );
    has(
        &host(""),
        "check --set arch=vax",
        "bad-value profiles/p.yaml:5",
    );
    let drop_in = inline_file(
        "/etc/systemd/system/kubelet.service.d/a.conf",
        "[Service]\nMemoryMax=1Gi\n",
    );
    let sandbox = host(&drop_in);
    has(&sandbox, "check", "bad-directive-value profiles/p.yaml:5");
    let run = sandbox.run("check --output-format sarif");
    run.says("in: /etc/systemd/system/kubelet.service.d/a.conf:2");
}

#[test]
fn a_finding_about_a_whole_file_or_run_stands_at_a_file() {
    let sandbox = host("")
        .with("bad.yaml", b"\xff")
        .with("my nodes/c.yaml", config("maxPods: 5"));
    has(
        &sandbox,
        "check profiles bad.yaml",
        "unreadable-file bad.yaml:1",
    );
    has(
        &sandbox,
        "check profiles/p.yaml --host z",
        "no-hosts profiles/p.yaml:1",
    );
    let lint = "lint './my nodes' --kubernetes-version 1.34 --cis --allow read-only-port=x";
    for rule in ["end-of-life", "unused-waiver", "cis-pod-pids-limit"] {
        has(&sandbox, lint, &format!("{rule} my%20nodes/c.yaml:1"));
    }
}

#[test]
fn an_absolute_path_is_a_file_uri() {
    let places = places(&host("nope: 1"), "check \"$PWD/profiles\"");
    assert!(places[0].starts_with("unknown-key file:///"), "{places:?}");
}

#[test]
fn a_log_keeps_to_githubs_number_of_results_and_says_so() {
    let unit = format!(
        "[Service]\nExecStart=/usr/bin/kubelet{}\n",
        " x \\\n".repeat(25_001)
    );
    let run = Sandbox::empty()
        .with("kubelet.service", unit)
        .run("lint kubelet.service --kubernetes-version 1.34 --output-format sarif")
        .says("only the 25000 gravest");
    assert_eq!(
        run.json()["runs"][0]["results"].as_array().unwrap().len(),
        25_000
    );
}

#[test]
fn every_rules_description_is_short_enough() {
    let rules = Sandbox::empty().run("rules --output-format json").json();
    for rule in rules["rules"].as_array().unwrap() {
        assert!(rule["why"].as_str().unwrap().len() <= 1000, "{rule}");
    }
}
