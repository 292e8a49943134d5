//! Braces without `!template` reach the node as text, which must not happen unnoticed.

use crate::host::{BASE, CONFIG, holds, host};
use crate::sandbox::Sandbox;

#[test]
fn untagged_braces_stay_text_and_draw_a_warning_wherever_they_stand() {
    let sandbox = host("kubelet: {providerID: 'metal://{{ host }}'}");
    holds(&sandbox.rendered("", CONFIG), &["metal://{{ host }}"]);
    sandbox.run("check").ok();
    sandbox.run("check --strict").exits(1);
    for (settings, key) in [
        (
            "kubelet: {providerID: 'metal://{{inventory_hostname}}'}",
            "kubelet.providerID",
        ),
        (
            "flags: {root-dir: '/data/{{ vars.disk }}'}",
            "flags.root-dir",
        ),
        (
            "unit: {environment: {ID: '{{ index + 1 }}'}}",
            "unit.environment.ID",
        ),
        (
            "unit: {Service: {ExecStartPre: !append ['/bin/echo {{ host }}']}}",
            "unit.Service.ExecStartPre",
        ),
        (
            "files: {/etc/motd: {content: 'I am {{ host }}'}}",
            "content",
        ),
        ("files: {'/etc/{{ host }}': {content: a}}", "a key"),
        ("vars: {id: '{{ host | upper }}'}", "vars.id"),
    ] {
        host(settings).finds("", "untagged-braces", key);
    }
    host("").finds(
        "--set kubelet.providerID=x://{{host}}",
        "untagged-braces",
        "providerID",
    );
    let table = Sandbox::profile(format!("{BASE}inventory: t.csv"));
    table.write(
        "profiles/t.csv",
        "host,kubelet.providerID\na,x://{{ host }}",
    );
    table.finds("", "untagged-braces", "providerID");
}

#[test]
fn braces_that_are_meant_or_overridden_draw_none() {
    host("files: {/etc/a.tmpl: {content: '{{ .Name }} {{ index .Labels 0 }} {{ $value }}'}}")
        .is_clean("");
    host("kubelet: {providerID: 'x://{{ host }}'}").is_clean("--set kubelet.providerID=x://a");
    host("kubelet: {providerID: 'x://{{ host }}'}\nallow: {untagged-braces: meant}").is_clean("");
}

#[test]
fn a_provider_id_belongs_to_one_host_of_a_cluster() {
    let fleet =
        |settings: &str| Sandbox::profile(format!("{BASE}{settings}\nhosts: {{'n[1:2]': }}"));
    for settings in [
        "kubelet: {providerID: 'metal://{{ host }}'}",
        "flags: {provider-id: 'metal://one'}",
    ] {
        let finding = fleet(settings).finds("", "duplicate-provider-id", "host n1");
        assert_eq!(finding["severity"], "warning");
    }
    fleet("kubelet: {providerID: !template 'metal://{{ host }}'}").is_clean("");
    fleet("kubelet: {providerID: 'metal://one'}")
        .is_clean("--set 'cluster.name=!template c{{ index }}'");
}
