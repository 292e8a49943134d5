//! `nodepack templates`, overrides that extend a built-in template, and what templates see.

use crate::host::{CONFIG, DROP_IN, UNIT, holds, host, lacks};
use crate::sandbox::Sandbox;

const NAMES: [&str; 6] = [
    "10-kube-slice.conf",
    "10-kubeadm.conf",
    "kube.slice",
    "kubeconfig",
    "kubelet-config.yaml",
    "kubelet.service",
];
const OWN: &str = "--set templates=t";

/// What a template of `files` writes for a host with these settings.
fn written(settings: &str, template: &str) -> String {
    let sandbox = host(&format!("{settings}\nfiles: {{/x: {{template: x.j2}}}}"));
    sandbox.with("profiles/x.j2", template).rendered("", "x")
}

fn with_unit(template: &str) -> Sandbox {
    host("join: none").with("t/kubelet.service.j2", template)
}

#[test]
fn templates_that_are_written_out_or_only_extended_change_nothing() {
    let sandbox =
        host("join: token\nreserved: {enforce: true, kube: {memory: 1Gi}, system: {memory: 2Gi}}");
    sandbox.run("render -o plain").ok();
    holds(&sandbox.run("templates").ok().stdout, &NAMES);
    sandbox.run("templates -o t").ok();
    assert_eq!(sandbox.list("t"), NAMES.map(|name| format!("{name}.j2")));
    let printed = sandbox.run("templates kube.slice").ok().stdout;
    assert_eq!(printed, sandbox.read("t/kube.slice.j2"));
    sandbox.run(&format!("render -o copied {OWN}")).ok();
    assert!(sandbox.tree("copied/a") == sandbox.tree("plain/a"));

    for parent in ["@", "@.j2", "builtin:@", "builtin:@.j2"] {
        for name in NAMES {
            let extends = format!("{{% extends '{}' %}}\r\n", parent.replace('@', name));
            sandbox.write(&format!("t/{name}.j2"), extends);
        }
        sandbox.run(&format!("render -o extended {OWN}")).ok();
        assert!(
            sandbox.tree("extended/a") == sandbox.tree("plain/a"),
            "{parent}"
        );
    }
}

#[test]
fn an_edited_template_is_replaced_only_by_force() {
    let sandbox = Sandbox::empty();
    sandbox.run("templates kubeconfig -o t").ok();
    assert_eq!(sandbox.list("t"), ["kubeconfig.j2"]);
    sandbox.run("templates -o t").ok().omits("kubeconfig.j2");
    sandbox.run("templates -o t").ok().says("up to date");
    let original = sandbox.tree("t");

    sandbox.write("t/kube.slice.j2", "mine");
    sandbox
        .run("templates -o t")
        .exits(2)
        .says("t/kube.slice.j2")
        .says("--force");
    assert_eq!(sandbox.read("t/kube.slice.j2"), "mine");
    sandbox.run("templates -o t --force").ok();
    assert!(sandbox.tree("t") == original);

    sandbox.write("u/kube.slice.jinja", "mine");
    sandbox
        .run("templates -o u --force")
        .exits(2)
        .says("u/kube.slice.jinja");
    assert_eq!(sandbox.list("u"), ["kube.slice.jinja"]);
    sandbox
        .run("templates kubelet")
        .exits(2)
        .says("kubelet.service");
}

#[test]
fn a_block_is_added_to_or_replaced() {
    let sandbox = with_unit(
        "{% extends 'kubelet.service' %}
{% set nice = 5 %}
{% block service %}
Nice={{ nice }}
{{ super() }}{% endblock %}
{% block install %}
WantedBy={{ host }}.target
{% endblock %}
",
    );
    let plain = sandbox.rendered("", UNIT);
    let expected = plain
        .replace("[Service]\n", "[Service]\nNice=5\n")
        .replace("multi-user.target", "a.target");
    assert_eq!(sandbox.rendered(OWN, UNIT), expected);

    let sandbox = host("")
        .with("t/base.j2", "{% extends 'builtin:10-kubeadm.conf' %}{% block service %}{{ super() }}Nice=1\n{% endblock %}")
        .with("t/10-kubeadm.conf", "{% extends 'base.j2' %}{% block service %}{{ super() }}# {{ arch }}\n{% endblock %}");
    holds(
        &sandbox.rendered(OWN, DROP_IN),
        &["$KUBELET_EXTRA_ARGS\nNice=1\n# amd64\n"],
    );
}

#[test]
fn what_a_block_writes_is_checked() {
    let extending = |text| {
        format!("{{% extends 'kubelet-config.yaml' %}}{{% block fields %}}{text}\n{{% endblock %}}")
    };
    let sandbox = host("kubelet: {podPidsLimit: 900}");
    sandbox.write(
        "t/kubelet-config.yaml.j2",
        extending("{{ super() }}maxPods: 7"),
    );
    holds(
        &sandbox.rendered(OWN, CONFIG),
        &["maxPods: 7\n", "podPidsLimit: 900\n"],
    );
    sandbox.write(
        "t/kubelet-config.yaml.j2",
        extending("{{ super() }}maxPod: 7"),
    );
    sandbox.finds(OWN, "unknown-field", "maxPod");
    sandbox.write("t/kubelet-config.yaml.j2", extending("maxPods: 7"));
    sandbox
        .run(&format!("check {OWN}"))
        .exits(1)
        .says("lost-in-template");
}

#[test]
fn a_fault_of_an_extending_template_is_reported_in_it() {
    for (rest, rule, cause, line) in [
        (
            "{% block servce %}{% endblock %}",
            "template-error",
            "has a block that",
            2,
        ),
        ("Nice=5", "template-error", "would be lost", 2),
        (
            "{% if slice %}\n{{ host }}{% endif %}",
            "template-error",
            "would be lost",
            3,
        ),
        (
            "{% block unit %}\n{{ hots }}{% endblock %}",
            "template-error",
            "`hots`",
            3,
        ),
        (
            "{% set paths = {} %}",
            "template-error",
            "within the built-in kubelet.service",
            1,
        ),
        (
            "{% block unit %}{{ self.unit() }}{% endblock %}",
            "template-error",
            "recursion",
            2,
        ),
        (
            "{% block unit %}{% for a in range(9999) %}{% for b in range(9999) %}{{ super() }}{% endfor %}{% endfor %}{% endblock %}",
            "input-limit",
            "limit of",
            0,
        ),
    ] {
        let sandbox = with_unit(&format!("{{% extends 'kubelet.service' %}}\n{rest}"));
        sandbox.finds(OWN, rule, cause);
        let place = if line == 0 {
            String::new()
        } else {
            format!("{line}:")
        };
        sandbox
            .run(&format!("check {OWN}"))
            .exits(1)
            .says(&format!("t/kubelet.service.j2:{place}"));
    }
}

#[test]
fn templates_see_the_machine() {
    let machine = "machine: {cpu: 8, memory: 16Gi, disk: 100Gi, hugepages: {2Mi: 4}, numaNodes: 2}";
    let template = "{{ machine.cpu * 2 }} {{ machine.memory }} {{ machine.memoryBytes // 2**30 }} {{ machine.disk }} \
                    {{ machine.diskBytes }} {{ machine.hugepages['2Mi'] }} {{ machine.numaNodes }}";
    assert_eq!(
        written(machine, template),
        "16 16Gi 16 100Gi 107374182400 4 2"
    );
    assert_eq!(written("machine: {cpu: 1500m}", "{{ machine.cpu }}"), "1.5");
}

#[test]
fn templates_see_the_taints_however_they_are_stated() {
    let template = "{{ taints | join(',') }}|{% for t in taints %}{{ t.key }}/{{ t.value }}/{{ t.effect }};{% endfor %}";
    for settings in [
        "taints: ['a=b:NoSchedule', {key: c, effect: NoExecute}]",
        "flags: {register-with-taints: 'a=b:NoSchedule,c:NoExecute'}",
    ] {
        let expected = "a=b:NoSchedule,c:NoExecute|a/b/NoSchedule;c//NoExecute;";
        assert_eq!(written(settings, template), expected);
    }
    assert_eq!(written("", template), "|");
    holds(
        &written("taints: ['a:NoSchedule']", "{{ taints | yaml }}"),
        &["key: a", "effect: NoSchedule"],
    );
}

#[test]
fn templates_see_the_reservations_in_effect() {
    let settings = "machine: {cpu: 2, memory: 8Gi, disk: 50Gi}\nreserved: {preset: gke, system: {memory: 1Gi}}";
    let template = "{{ reserved.kube.cpu }} {{ reserved.system.memory }} {{ reserved.preset }} {{ reserved.enforce }}";
    assert_eq!(written(settings, template), "70m 1Gi gke false");
}

#[test]
fn default_stands_in_for_what_is_unset_and_for_nothing_else() {
    let settings = "vars: {zero: 0, off: false, empty: '', a: {b: {c: 1}}, list: [{n: 2}]}";
    for (lookup, expected) in [
        ("nodeIP", "D"),
        ("slice", "D"),
        ("machine.cpu", "D"),
        ("reserved.kube.memory", "D"),
        ("taints[0].key", "D"),
        ("vars.gpu.model.name", "D"),
        ("(vars['gpu']).model['name']", "D"),
        ("vars.a.b.c", "1"),
        ("vars.list[vars.no.index | d(0)].n", "2"),
        ("vars.zero", "0"),
        ("vars.off", "false"),
        ("vars.empty", ""),
    ] {
        let template = format!("{{{{ {lookup} | default('D') }}}}");
        assert_eq!(written(settings, &template), expected, "{lookup}");
    }
    assert_eq!(
        written(settings, "{{ vars.empty | default('D', true) }}"),
        "D"
    );

    let sandbox =
        host("files: {/x: {template: x.j2}}").with("profiles/x.j2", "{{ vras.a | default(1) }}");
    sandbox.finds("", "template-error", "vras");
    let sandbox = host("labels: {zone: !template '{{ vars.site.zone | default(\"none\") }}'}");
    let drop_in = sandbox.rendered("", DROP_IN);
    holds(&drop_in, &["zone=none"]);
    lacks(&drop_in, &["default("]);
}
