//! Hosts from a table, and from Ansible's inventory.

use serde_json::{Value, json};

use crate::host::{BASE, CONFIG, holds};
use crate::sandbox::{Sandbox, repository};

const TABLE: &str = "\
host,extends,nodeIP,labels.example.org/Zone,kubelet.maxPods,taints
a,gpu.yaml os.yaml,\"192.0.2.1,2001:db8::1\",007,,x=y:NoSchedule z:NoExecute
b,,192.0.2.2,no,30,
";

const AS_YAML: &str = "hosts:
  a:
    extends: [gpu.yaml, os.yaml]
    nodeIP: [192.0.2.1, '2001:db8::1']
    labels: {example.org/Zone: '007'}
    taints: ['x=y:NoSchedule', 'z:NoExecute']
  b: {nodeIP: 192.0.2.2, labels: {example.org/Zone: 'no'}, kubelet: {maxPods: 30}}
";

fn with_layers(profile: &str) -> Sandbox {
    Sandbox::profile(format!("{BASE}{profile}\n"))
        .with(
            "profiles/gpu.yaml",
            "labels: {pool: gpu}\nkubelet: {maxPods: 20}\n",
        )
        .with("profiles/os.yaml", "kubelet: {maxPods: 25}\n")
}

fn table(text: impl AsRef<[u8]>) -> Sandbox {
    Sandbox::profile(format!("{BASE}inventory: hosts.csv\n")).with("profiles/hosts.csv", text)
}

fn listed(sandbox: &Sandbox, member: &str) -> Value {
    let listing = sandbox.run("hosts --output-format json").ok().json();
    let hosts = listing["hosts"].as_array().unwrap().iter();
    hosts.map(|host| host[member].clone()).collect()
}

#[test]
fn a_table_renders_as_the_same_hosts_in_yaml_however_it_was_saved() {
    let yaml = with_layers(AS_YAML);
    yaml.run("render").ok();
    holds(&yaml.rendered("", CONFIG), &["maxPods: 25"]);
    let delimited = |delimiter| {
        TABLE
            .replace(',', delimiter)
            .replace(&format!("1{delimiter}2001"), "1,2001")
    };
    let (header, rows) = TABLE.split_once('\n').unwrap();
    let utf16 = format!("\u{feff}{}", delimited("\t"));
    let texts = [
        TABLE.to_owned(),
        format!("\u{feff}{}", TABLE.replace('\n', "\r\n")),
        TABLE.replace('\n', "\r"),
        TABLE.trim_end().to_owned(),
        delimited(";"),
        delimited(";").replace('"', ""),
        delimited(" ,  "),
        delimited("|"),
        format!("sep=;\n{}", delimited(";")),
        format!("Our Nodes,,,,,\n\n# host, \"as of today\n{TABLE}"),
        TABLE.replace('\n', ",,\n,,,,,,,\n\n"),
        format!(
            "{header}\n{}",
            rows.replacen('\n', &format!("\n{header}\n# c,,,,,\n"), 1)
        ),
        format!("Host,EXTENDS,Node IP,labels.example.org/Zone,Kubelet.MAXPODS,\"Taints\"\n{rows}"),
        format!(
            "x-note,{header}\n{}",
            rows.replace("a,gpu", "\"two\nlines\",a,gpu")
                .replace("\nb", "\n,b")
        ),
    ];
    let utf16 = utf16.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        let sandbox = with_layers("inventory: hosts.csv").with("profiles/hosts.csv", &bytes);
        sandbox.run("render").ok().omits("warning");
        let text = String::from_utf8_lossy(&bytes);
        assert!(sandbox.tree("out") == yaml.tree("out"), "{text}");
    }
}

#[test]
fn a_fault_points_at_its_cell() {
    for (row, rule, column) in [
        ("b,192.0.2.999,,,", "bad-value", 3),
        ("b,\"192.0.2.1, x\",,,", "bad-value", 15),
        ("b,, many ,,", "wrong-type", 5),
        ("b,,,,lost.yaml", "unreadable-file", 6),
        ("b,,,#N/A,", "bad-inventory", 5),
        ("b,,,,,stray", "bad-inventory", 7),
        ("b,,,\"open,", "bad-inventory", 5),
        ("b,,,\"x\"y,", "bad-inventory", 5),
        ("B,,,,", "bad-host-name", 1),
        ("a,,,,", "duplicate-host", 1),
        (",192.0.2.1,,,", "bad-inventory", 1),
        ("b,!template {{ nothing }},,,", "template-error", 16),
        ("b,192.0.2.1", "short-row", 1),
    ] {
        let sandbox = table(format!(
            "host,nodeIP,kubelet.maxPods,labels.zone,extends\r\n\r\na,,,,\r\n{row}\r\n"
        ));
        let finding = sandbox.finds("", rule, "");
        let place = json!([finding["file"], finding["line"], finding["column"]]);
        assert_eq!(place, json!(["profiles/hosts.csv", 4, column]), "{row}");
    }
    let finding = table("host,labels.zone\na,x\nb,two words\n")
        .findings("check")
        .remove(0);
    assert_eq!(json!([finding["line"], finding["column"]]), json!([3, 3]));
}

#[test]
fn a_table_that_could_mean_two_things_is_refused_with_the_cause() {
    for (text, cause) in [
        ("name,nodeIP\na,192.0.2.1", "no header with a column `host`"),
        ("", "no header"),
        ("host;nodeIP\na,192.0.2.1", "another character"),
        ("host,nodeIP\n", "has no hosts"),
        ("a,192.0.2.1\nhost,nodeIP\nb,192.0.2.2", "above the header"),
        ("host,nodeIP,NodeIp\na,,", "two columns set `nodeIP`"),
        ("host,labels.a,labels\na,,", "two columns set `labels`"),
        ("host,Host\na,b", "two columns are named `host`"),
        ("Host,Labels.Zone\na,b", "may mean `Zone` or `zone`"),
        ("host,Owner\na,", "start its name with `x-`"),
        ("host,maxPods\na,1", "write `kubelet.maxPods`"),
        ("host,labels..a\na,b", "not a path of keys"),
        ("host,nodeIPP\na,192.0.2.1", "did you mean `nodeIP`"),
    ] {
        table(text).run("check").exits(1).says(cause);
    }
    for (inventory, cause) in [
        ("", "names no file"),
        ("{groups: {}}", "needs the key `ansible`"),
        ("{ansibel: a.json}", "did you mean `ansible`"),
        (
            "lost.csv",
            "inventory names profiles/lost.csv, which cannot be read",
        ),
        ("!template a.csv", "takes no tag"),
    ] {
        Sandbox::profile(format!("{BASE}inventory: {inventory}"))
            .run("check")
            .exits(1)
            .says(cause);
    }
}

#[test]
fn a_cell_stays_text_unless_it_has_a_tag() {
    let sandbox = table(
        "host,labels.a,labels.b,version,nodeIP\nn[1:2],null,1.30,1.30,!template 192.0.2.{{ index }}\n",
    );
    assert_eq!(
        listed(&sandbox, "labels")[0],
        json!({"a": "null", "b": "1.30"})
    );
    assert_eq!(listed(&sandbox, "version"), json!(["1.30", "1.30"]));
    assert_eq!(
        listed(&sandbox, "nodeIP"),
        json!(["192.0.2.1", "192.0.2.2"])
    );
}

#[test]
fn a_chosen_name_keeps_its_case_unless_the_whole_column_is_in_capitals() {
    let sandbox = table("HOST,LABELS.EXAMPLE.ORG/ZONE,labels.TEAM,Labels.myRack\na,1,2,3\n");
    assert_eq!(
        listed(&sandbox, "labels")[0],
        json!({"example.org/zone": "1", "TEAM": "2", "myRack": "3"})
    );
    sandbox
        .run("check --strict")
        .ok()
        .says("is read as `labels.example.org/zone`");
}

#[test]
fn a_name_refines_a_row_and_paths_start_at_the_table() {
    let sandbox = with_layers(
        "inventory: tables/t.csv\nhosts: {a: {extends: os.yaml, labels: {own: null}}, c: }",
    )
    .with(
        "profiles/tables/t.csv",
        "host,extends,labels.own,kubelet.maxPods\na,../gpu.yaml,x,21\nb,,x,\n",
    );
    assert_eq!(
        listed(&sandbox, "labels"),
        json!([{"pool": "gpu"}, {"own": "x"}, {}])
    );
    holds(&sandbox.rendered("", CONFIG), &["maxPods: 25"]);
}

#[test]
fn no_finding_shows_a_secret_cell() {
    for row in [
        "a,bad,hunter2,hunter2",
        "a,192.0.2.1,hunter2,hunter2,extra",
        "a,hunter2",
        "a;192.0.2.1;hunter2;hunter2",
        "a,,\"hunter2,hunter2",
    ] {
        let sandbox = table(format!("host,nodeIP,vars.db_password,x-login\n{row}\n"));
        sandbox.run("check").exits(1).omits("hunter2");
    }
    let sandbox = table("host,vars.db_password\na,hunter2\n");
    sandbox.run("explain a").ok().omits("hunter2");
    sandbox
        .run("hosts --select vars.db_password=x")
        .exits(1)
        .omits("hunter2");
}

#[test]
fn a_table_has_limits() {
    let cells = ",".repeat(20_000);
    table(format!("host\na{cells}"))
        .run("check")
        .exits(1)
        .says("limit of 16384 cells");
    table("host\na[1:150000]\nb[1:150000]")
        .run("check")
        .exits(1)
        .says("limit of 200000 hosts");
    let rows = "a\n".repeat(200_001);
    table(format!("host\n{rows}"))
        .run("check")
        .exits(1)
        .says("limit of 200000 hosts");
    let large = table("host\na\n");
    let file = std::fs::File::options()
        .write(true)
        .open(large.path("profiles/hosts.csv"));
    file.unwrap().set_len(33 << 20).unwrap();
    large.run("check").exits(1).says("limit of 32 MiB");
}

#[test]
fn diff_reads_the_inventory_of_a_git_revision() {
    let sandbox = with_layers("inventory: hosts.csv").with("profiles/hosts.csv", TABLE);
    sandbox.shell("git init -q . && git add . && git -c user.name=t -c user.email=t@example.org commit -qm a").ok();
    sandbox.run("diff git:HEAD profiles").ok();
    sandbox.run("diff git:HEAD profiles/p.yaml").ok();
    sandbox
        .run("lint profiles/p.yaml --kubernetes-version 1.34")
        .says("nodepack check");
    sandbox.write(
        "profiles/hosts.csv",
        TABLE.replace(",30,", ",31,") + "c,,,,,\n",
    );
    sandbox.write("profiles/os.yaml", "kubelet: {maxPods: 26}\n");
    let run = sandbox
        .run("diff git:HEAD profiles --output-format json")
        .exits(1);
    assert_eq!(run.json()["added"], json!(["c"]));
    sandbox
        .run("diff git:HEAD profiles")
        .says("maxPods: 30 -> 31")
        .says("maxPods: 25 -> 26");
}

fn ansible(keys: &str) -> Sandbox {
    let inventory = json!({
        "_meta": {"hostvars": {
            "a": {"ansible_host": "192.0.2.1", "zone": {"__ansible_unsafe": "z1"}, "pods": "44", "net": {"ip": "bad"},
                  "login": "hunter2", "sealed": {"__ansible_vault": "$ANSIBLE_VAULT;1.1"}},
            "bastion": {"ansible_host": "192.0.2.9"},
        }},
        "all": {"children": ["ungrouped", "k8s", "empty"]},
        "ungrouped": {"hosts": ["bastion"]},
        "k8s": {"children": ["gpu", "k8s"], "hosts": ["b"], "vars": {"exported": 1}},
        "gpu": {"hosts": ["a"]},
    });
    with_layers(&format!("inventory: {{ansible: ansible.json, {keys}}}"))
        .with("profiles/ansible.json", inventory.to_string())
}

#[test]
fn ansibles_groups_are_layers_and_its_variables_are_settings() {
    let sandbox = ansible(
        "groups: {k8s: os.yaml, gpu: [gpu.yaml], empty: os.yaml}, keys: {nodeIP: ansible_host, labels.example.org/zone: zone}",
    );
    sandbox.is_clean("");
    assert_eq!(listed(&sandbox, "name"), json!(["bastion", "b", "a"]));
    assert_eq!(
        listed(&sandbox, "nodeIP"),
        json!(["192.0.2.9", null, "192.0.2.1"])
    );
    assert_eq!(
        listed(&sandbox, "labels")[2],
        json!({"example.org/zone": "z1", "pool": "gpu"})
    );
    holds(&sandbox.rendered("", CONFIG), &["maxPods: 20"]);
    holds(
        &sandbox.read(&format!("out/rendered/b/{CONFIG}")),
        &["maxPods: 25"],
    );

    let limited = ansible("limit: k8s, keys: {kubelet.maxPods: pods}");
    assert_eq!(listed(&limited, "name"), json!(["b", "a"]));
    holds(&limited.rendered("", CONFIG), &["maxPods: 44"]);
}

#[test]
fn what_ansibles_inventory_lacks_is_named_and_its_text_is_not_shown() {
    for (keys, cause) in [
        ("groups: {gpus: gpu.yaml}", "did you mean `gpu`"),
        ("limit: [nodes]", "no group `nodes`"),
        (
            "keys: {nodeIP: ansible_hots}",
            "did you mean `ansible_host`",
        ),
        ("keys: {nodeIP: net.ip}", "profiles/ansible.json:1:"),
        ("keys: {vars.a: sealed}", "Ansible Vault"),
        ("keys: {vars.a: exported}", "--export"),
    ] {
        ansible(keys)
            .run("check")
            .exits(1)
            .says(cause)
            .omits("hunter2");
    }
    let other = ansible("").with(
        "profiles/ansible.json",
        r#"{"all": {"hosts": {"a": null}}}"#,
    );
    other
        .run("check")
        .exits(1)
        .says("is not the output of `ansible-inventory --list`");
}

/// Saves each block of the page that starts with its path, and follows the page's commands.
#[test]
fn three_clusters_four_pools_and_two_systems_take_one_file_each_and_a_table() {
    let page = std::fs::read_to_string(repository("docs/reference/inventory.md")).unwrap();
    let sandbox = Sandbox::empty();
    let mut steps = Vec::new();
    for block in page.split("```").skip(1).step_by(2) {
        let (language, text) = block.split_once('\n').unwrap();
        if let Some(path) = text.lines().next().unwrap().strip_prefix("# ") {
            sandbox.write(path, text);
        } else if language == "console" {
            steps.extend(text[2..].split("\n$ "));
        }
    }
    assert_eq!(sandbox.list("profiles").len(), 3 + 4 + 2 + 2);
    assert_eq!(
        listed(&sandbox, "cluster"),
        json!(["prod", "prod", "prod", "prod", "staging", "edge"])
    );
    sandbox.run("render").ok();
    let config = |host: &str| sandbox.read(&format!("out/rendered/{host}/{CONFIG}"));
    holds(
        &config("shop-1"),
        &[
            "example.org/edge",
            "example.org/batch",
            "resolvConf",
            "10.128.0.10",
        ],
    );
    holds(
        &config("gpu-2"),
        &["maxPods: 20\n", "nvidia.com/gpu", "metal://r3/gpu-2"],
    );
    holds(&config("stage-1"), &["maxPods: 200", "10.112.0.10"]);
    for step in steps {
        let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
        let run = sandbox
            .shell(command)
            .exits(command.ends_with("# exits 1").into());
        shown.lines().fold(run, |run, line| run.says(line));
    }
}
