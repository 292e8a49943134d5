//! A diagnostic shows its line as written, but for the secrets in it.

use crate::host::host;

#[track_caller]
fn is_shown_as_written(line: &str) {
    host(line).run("check").exits(1).says(line);
}

#[test]
fn the_bracket_after_a_tag_is_shown() {
    is_shown_as_written(r#"taints: !append ["a=b:Sometimes"]"#);
    is_shown_as_written(r#"taints: !prepend ["a=b:NoSchedule"]"#);
}

#[test]
fn the_brace_after_a_tag_is_shown() {
    is_shown_as_written("labels: !merge {zone: a}");
}

#[test]
fn the_value_of_an_unknown_key_of_a_file_is_shown() {
    is_shown_as_written("files: {/etc/a: {target: /etc/b}}");
    is_shown_as_written("files: {/etc/a: {file: a.txt, owner: root}}");
    is_shown_as_written("files: {/etc/a: {file: a.txt, mod: 644}}");
}

#[test]
fn the_path_of_a_secret_is_shown() {
    is_shown_as_written("files: {/etc/a: {file: missing.txt, secret: true}}");
    is_shown_as_written("credentials: {token: {file: token.txt}, embedd: true}");
    is_shown_as_written("paths: {token: /boot/token, config: relative.yaml}");
}

#[test]
fn content_under_a_misspelt_key_stays_hidden() {
    for line in [
        "files: {/etc/a: {contents: zq9SECRET, secret: true}}",
        "files: {/etc/a: {text: zq9SECRET, secret: true}}",
        "files: {/etc/a: {content: zq9SECRET, secrets: true}}",
    ] {
        host(line).run("check").exits(1).omits("zq9");
    }
}

#[test]
fn the_neighbours_of_a_secret_are_shown() {
    host("unit: {environment: {DB_PASSWORD: zq9SECRET, LANG: C}, mod: 600}")
        .run("check")
        .exits(1)
        .omits("zq9")
        .says(", LANG: C}, mod: 600}");
}
