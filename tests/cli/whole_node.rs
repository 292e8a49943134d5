//! What `containerd`, `kernel`, `proxy` and `credentialProviders` render.

use crate::host::{DROP_IN, host};
use crate::sandbox::{Sandbox, repository};

const CONFIG: &str = "etc/containerd/node-config.toml";
const CONTAINERD_DROP_INS: &str = "etc/systemd/system/containerd.service.d";
const KUBELET_PROXY: &str = "etc/systemd/system/kubelet.service.d/20-proxy.conf";
const SYSCTLS: &str = "etc/sysctl.d/zz-kubelet-node.conf";
const PROVIDERS: &str = "etc/kubernetes/credential-providers.yaml";

const CONTAINERD: &str = "
criEndpoint: unix:///run/k8s/containerd.sock
containerd:
  version: 2.1
  sandboxImage: registry.example.org/pause:3.10
  snapshotter: native
  root: /data/containerd
  defaultRuntime: nvidia
  runtimes:
    nvidia: {binary: /usr/bin/nvidia-container-runtime}
    gvisor: {type: io.containerd.runsc.v1, options: {ConfigPath: /etc/runsc.toml}}
  config:
    oom_score: '-999'
    debug: {level: warn}";

/// Gives a file of the host `a` without its first line, which says that it is generated.
fn body(sandbox: &Sandbox, options: &str, path: &str) -> String {
    let text = sandbox.rendered(options, path);
    text.split_once('\n').unwrap().1.to_owned()
}

#[test]
fn containerd_gets_one_file_in_its_own_config_version() {
    let sandbox = host(CONTAINERD);
    let files = ["1.7", "2.1", "2.3"].map(|version| {
        let options = format!("--set containerd.version={version}");
        format!("# {version}\n{}", body(&sandbox, &options, CONFIG))
    });
    insta::assert_snapshot!(files.join("\n"));
}

#[test]
fn the_driver_reaches_containerd_whichever_key_sets_it() {
    for setting in ["cgroupDriver", "kubelet.cgroupDriver"] {
        let options = format!("--set {setting}=cgroupfs");
        let config = host(CONTAINERD).rendered(&options, CONFIG);
        assert_eq!(config.matches("SystemdCgroup = false").count(), 2);
        assert!(!config.contains("SystemdCgroup = true"));
    }
}

#[test]
fn a_kubelet_without_a_rendered_config_is_told_containerds_driver() {
    let drop_in = host("delivery: flags\ncontainerd: {version: 2.1}").rendered("", DROP_IN);
    assert!(drop_in.contains(" --cgroup-driver=systemd"), "{drop_in}");
}

#[test]
fn the_free_form_config_replaces_and_removes_defaults() {
    let config = host(
        "containerd: {version: 2.1, config: {root: /srv/c, imports: null, \
         plugins: {io.containerd.cri.v1.runtime: {cni: {conf_dir: /etc/nets}}}}}",
    )
    .rendered("", CONFIG);
    assert!(config.contains("root = \"/srv/c\"") && config.contains("conf_dir = \"/etc/nets\""));
    assert!(!config.contains("imports"), "{config}");
}

#[test]
fn the_drop_in_names_the_config_and_keeps_secrets_aside() {
    let sandbox = host(
        "paths: {containerdConfig: /opt/my node/c.toml}
containerd:
  version: 2.1
  unit:
    environment: {GOGC: 50, API_TOKEN: 'a\"$b'}
    Unit: {After: data.mount}",
    );
    assert_eq!(
        body(
            &sandbox,
            "",
            &format!("{CONTAINERD_DROP_INS}/20-node-config.conf")
        ),
        "[Unit]\nAfter=data.mount\nX-ContainerdVersion=2.1\n[Service]\nExecStart=\n\
         ExecStart=containerd --config \"/opt/my node/c.toml\"\nLimitNOFILE=1048576\n\
         Environment=GOGC=50\nEnvironmentFile=/etc/containerd/node.env\n"
    );
    let secrets = "etc/containerd/node.env";
    assert_eq!(body(&sandbox, "", secrets), "API_TOKEN=\"a\\\"\\$b\"\n");
    assert_eq!(sandbox.mode(&format!("out/rendered/a/{secrets}")), 0o600);
}

#[test]
fn mirrors_keep_their_order_and_only_they_skip_verification() {
    let authority = std::fs::read(repository("tests/activation/ca.pem")).unwrap();
    let sandbox = host(
        "containerd:
  version: 1.7
  registries:
    docker.io:
      mirrors: ['https://z.example.org', {url: 'https://a.example.org/v2/hub', overridePath: true}]
      skipVerify: true
    registry.example.org:5000: {ca: ca.pem}",
    )
    .with("profiles/ca.pem", &authority);
    let of = |name: &str| {
        body(
            &sandbox,
            "",
            &format!("etc/containerd/certs.d/{name}/hosts.toml"),
        )
    };
    assert_eq!(
        of("docker.io"),
        "\n[host.\"https://z.example.org\"]\ncapabilities = [\"pull\", \"resolve\"]\nskip_verify = true\n\
         \n[host.\"https://a.example.org/v2/hub\"]\ncapabilities = [\"pull\", \"resolve\"]\n\
         skip_verify = true\noverride_path = true\n"
    );
    let ca = "/etc/containerd/certs.d/registry.example.org:5000/ca.crt";
    assert_eq!(
        of("registry.example.org:5000"),
        format!("ca = \"{ca}\"\n\n[host]\n")
    );
    assert_eq!(sandbox.bytes(&format!("out/rendered/a{ca}")), authority);
}

#[test]
fn a_login_goes_to_the_host_that_is_contacted_and_closes_the_config() {
    let sandbox = host(
        "containerd:
  version: 2.1
  registries:
    docker.io:
      auth: {username: hub, password: 0123}
      mirrors: {url: 'https://m.example.org:443', auth: {username: me, password: {file: word}}}",
    )
    .with("profiles/word", "s3cret\r\n");
    let config = sandbox.rendered("", CONFIG);
    for table in [
        "\"registry-1.docker.io\".auth]\npassword = \"0123\"\nusername = \"hub\"\n",
        "\"m.example.org:443\".auth]\npassword = \"s3cret\"\nusername = \"me\"\n",
    ] {
        assert!(config.contains(table), "{config}");
    }
    assert_eq!(sandbox.mode(&format!("out/rendered/a/{CONFIG}")), 0o600);
}

#[test]
fn the_kernel_gets_what_the_other_settings_need() {
    let sandbox = host(
        "kubelet: {protectKernelDefaults: true, shutdownGracePeriod: 2m}
kernel:
  modules: [overlay]
  sysctl: {net.bridge.bridge-nf-call-iptables: 1, net.ipv4.ip_local_port_range: 32768 60999}",
    );
    sandbox.run("check").ok().says("no findings");
    assert_eq!(
        body(&sandbox, "", SYSCTLS),
        "kernel.keys.root_maxbytes = 25000000\nkernel.keys.root_maxkeys = 1000000\n\
         kernel.panic = 10\nkernel.panic_on_oops = 1\nnet.bridge.bridge-nf-call-iptables = 1\n\
         net.ipv4.ip_forward = 1\nnet.ipv4.ip_local_port_range = 32768 60999\n\
         vm.overcommit_memory = 1\nvm.panic_on_oom = 0\n"
    );
    assert_eq!(
        body(&sandbox, "", "etc/modules-load.d/kubelet-node.conf"),
        "overlay\nbr_netfilter\n"
    );
    assert_eq!(
        body(
            &sandbox,
            "",
            "etc/systemd/logind.conf.d/zz-kubelet-node.conf"
        ),
        "[Login]\nInhibitDelayMaxSec=120\n"
    );
}

#[test]
fn the_proxy_reaches_both_programs_and_spares_the_cluster() {
    let sandbox = host(
        "podCIDR: 10.244.1.0/24
proxy: {https: 'http://proxy.example.org:3128', noProxy: [.example.net]}",
    );
    let expected = "[Service]\nEnvironment=HTTPS_PROXY=http://proxy.example.org:3128\n\
        Environment=NO_PROXY=.example.net,localhost,127.0.0.1,api.example.org,10.96.0.0/12,\
        10.244.1.0/24,.svc,.cluster.local\n";
    assert_eq!(body(&sandbox, "", KUBELET_PROXY), expected);
    let of_containerd = format!("{CONTAINERD_DROP_INS}/20-proxy.conf");
    assert_eq!(body(&sandbox, "", &of_containerd), expected);
    sandbox
        .run("check --set join=token")
        .ok()
        .says("no findings");
}

#[test]
fn a_proxy_password_is_encoded_and_kept_out_of_the_unit() {
    let sandbox = host(
        "proxy: {https: 'http://proxy.example.org', auth: {username: me, password: 'p@ss %w'}}",
    );
    assert!(!sandbox.rendered("", KUBELET_PROXY).contains("HTTPS_PROXY"));
    for path in ["etc/kubernetes/proxy.env", "etc/containerd/proxy.env"] {
        assert_eq!(
            body(&sandbox, "", path),
            "HTTPS_PROXY=\"http://me:p%40ss%20%25w@proxy.example.org\"\n"
        );
        assert_eq!(sandbox.mode(&format!("out/rendered/a/{path}")), 0o600);
    }
}

#[test]
fn credential_providers_follow_the_minor() {
    let sandbox = host(
        "credentialProviders:
  binDir: /opt/providers
  providers:
    - {name: ecr, matchImages: '*.example.org', defaultCacheDuration: 12h, args: [get, 1]}",
    );
    for (minor, api) in [("1.22", "v1alpha1"), ("1.25", "v1beta1"), ("1.34", "v1")] {
        let options = format!("--kubernetes-version {minor}.0");
        assert_eq!(
            body(&sandbox, &options, PROVIDERS),
            format!(
                "apiVersion: kubelet.config.k8s.io/{api}\nkind: CredentialProviderConfig\nproviders:\n\
                 - name: ecr\n  apiVersion: credentialprovider.kubelet.k8s.io/{api}\n  matchImages:\n  \
                 - \"*.example.org\"\n  defaultCacheDuration: 12h\n  args:\n  - get\n  - \"1\"\n"
            )
        );
        assert!(sandbox.rendered(&options, DROP_IN).contains(&format!(
            " --image-credential-provider-config=/{PROVIDERS} --image-credential-provider-bin-dir=/opt/providers "
        )));
        let config = sandbox.rendered(&options, crate::host::CONFIG);
        assert_eq!(
            config.contains("KubeletCredentialProviders: true"),
            minor == "1.22"
        );
    }
}

#[test]
fn huge_pages_come_off_allocatable_memory() {
    let sandbox = host("machine: {memory: 16Gi, hugepages: {1Gi: 4, 2Mi: 512}}");
    let explained = sandbox.run("explain a --output-format json").ok().json();
    assert_eq!(explained["hugepagesBytes"], 5_i64 << 30);
    assert_eq!(
        explained["allocatable"]["memoryBytes"],
        (11_i64 << 30) - (100 << 20)
    );
}
