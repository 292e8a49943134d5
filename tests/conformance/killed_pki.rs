//! strace kills each `pki` command at every call that changes a file, and the next run recovers.

use crate::support::{Shell, Work, judge_all};

const PROFILE: &str = "
version: 1.34.3
cluster: {server: 'https://127.0.0.1:6443', serviceCIDR: 10.96.0.0/12, ca: ../pki/ca.pem}
credentials: {dir: ../pki, token: {file: ../pki/bootstrap-token}, embed: true}
hosts: {a: {join: certificate}, b: {join: certificate}, c: {join: token}}
";

/// After each kill, the commands run as they would have, and must leave exactly the sound files.
const KILL_EVERYWHERE: &str = r#"
kills=0
for call in '?mkdir,?mkdirat' write fsync '?rename,?renameat,?renameat2' '?rmdir,unlinkat'; do
  for nth in $(seq 30); do
    rm -rf pki
    eval "$before"
    strace -f -qq -o /dev/null -e "inject=$call:signal=KILL:when=$nth" nodepack pki $command && break
    kills=$((kills + 1))
    for next in ca token; do nodepack pki $next 2>said || grep 'already exists' said; done
    nodepack pki issue
    nodepack check
    diff <(ls -A pki) <(printf '%s\n' {a,b,ca}{.pem,-key.pem} bootstrap-token{,-secret.yaml} | sort)
    grep -F "$(cut -d. -f2 pki/bootstrap-token)" pki/bootstrap-token-secret.yaml
  done
done
test $kills -ge 10
"#;

#[test]
fn no_key_and_no_half_of_a_pair_outlasts_the_next_run() {
    let cases = [
        ("", "ca"),
        ("", "token"),
        ("nodepack pki ca", "issue"),
        ("nodepack pki ca", "ca --force"),
        ("nodepack pki token", "token --force"),
        ("nodepack pki ca; nodepack pki issue", "issue --force"),
    ];
    judge_all(&cases, |(before, command)| {
        let script = format!("before='{before}' command='{command}' {KILL_EVERYWHERE}");
        Work::with_profile(PROFILE).attempt(&script).map(drop)
    });
}
