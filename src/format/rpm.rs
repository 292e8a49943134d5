//! The RPM format, in version 4 so that Enterprise Linux 8 reads it.

use rpm::{
    BuildConfig, CompressionWithLevel, Dependency, DependencyFlags, FileOptions, PackageBuilder,
    Scriptlet,
};

use super::Package;
use super::relation::{self, Alternatives, Bound, Operator, Relation};
use crate::tree::special::Form;

/// Shell scripts, in the order in which an upgrade runs them.
#[derive(Clone, Default)]
pub struct Scriptlets {
    pub post: Option<&'static str>,
    pub preun: Option<&'static str>,
    pub postun: Option<&'static str>,
    pub posttrans: Option<&'static str>,
}

/// Builds the package with every file empty, for `rpm_payload` to fill.
pub(super) fn hollow(
    package: &Package,
    scriptlets: &Scriptlets,
    time: u32,
) -> anyhow::Result<rpm::Package> {
    let config = BuildConfig::v4()
        .source_date(time)
        .reserved_space(None)
        .compression(CompressionWithLevel::None);
    let mut builder = PackageBuilder::new(
        &package.name,
        &package.version,
        package.licence,
        package.arch.rpm,
        &package.summary,
    );
    builder
        .using_config(config)
        .release(package.revision.to_string())
        .description(package.description.trim_end())
        .packager(&package.maintainer)
        .group("System/Management")
        .build_host("reproducible");
    add_files(&mut builder, package)?;
    add_scriptlets(&mut builder, scriptlets);
    for alternatives in &package.depends {
        builder.requires(requirement(alternatives));
    }
    for relation in &package.provides {
        builder.provides(dependency(relation));
    }
    for relation in &package.conflicts {
        builder.conflicts(dependency(relation));
    }
    Ok(builder.build()?)
}

fn add_files(builder: &mut PackageBuilder, package: &Package) -> anyhow::Result<()> {
    for (path, file) in &package.bundle.files {
        let mut options = FileOptions::new(path).permissions(file.mode as u16);
        if package.editable.contains(&path.as_str()) {
            options = options.config().noreplace();
        } else if path.starts_with("/usr/share/man/") {
            // rpmbuild marks everything in this folder so, for `--excludedocs`.
            options = options.doc();
        }
        builder.with_file_contents(Vec::new(), options)?;
    }
    let specials = &package.bundle.specials;
    for (path, special) in specials {
        match &special.form {
            Form::Folder { mode } => {
                builder.with_dir_entry(FileOptions::dir(path).permissions(*mode as u16))?
            }
            Form::Link { target } => builder.with_symlink(FileOptions::symlink(path, target))?,
        };
    }
    for folder in &package.folders {
        if !specials.contains_key(*folder) {
            builder.with_dir_entry(FileOptions::dir(*folder).permissions(0o755))?;
        }
    }
    Ok(())
}

fn add_scriptlets(builder: &mut PackageBuilder, scriptlets: &Scriptlets) {
    let Scriptlets {
        post,
        preun,
        postun,
        posttrans,
    } = *scriptlets;
    let shell = |text| Scriptlet::new(text).prog(vec!["/bin/sh"]);
    if let Some(text) = post {
        builder.post_install_script(shell(text));
    }
    if let Some(text) = preun {
        builder.pre_uninstall_script(shell(text));
    }
    if let Some(text) = postun {
        builder.post_uninstall_script(shell(text));
    }
    if let Some(text) = posttrans {
        builder.post_trans_script(shell(text));
    }
}

/// Spells several alternatives as one boolean dependency, such as `(containerd >= 1.6 or cri-o)`.
fn requirement(alternatives: &[Relation]) -> Dependency {
    if let [only] = alternatives {
        return dependency(only);
    }
    let spell = |Relation { name, bound }: &Relation| match bound {
        None => name.clone(),
        Some(bound) => format!("{name} {} {}", bound.operator.rpm(), bound.version),
    };
    let spelt: Vec<String> = alternatives.iter().map(spell).collect();
    Dependency::any(format!("({})", spelt.join(" or ")))
}

fn dependency(Relation { name, bound }: &Relation) -> Dependency {
    let Some(Bound { operator, version }) = bound else {
        return Dependency::any(name);
    };
    match operator {
        Operator::Less => Dependency::less(name, version),
        Operator::AtMost => Dependency::less_eq(name, version),
        Operator::Equal => Dependency::eq(name, version),
        Operator::AtLeast => Dependency::greater_eq(name, version),
        Operator::Greater => Dependency::greater(name, version),
    }
}

/// Undoes [`requirement`]. What rpm itself adds, such as `/bin/sh` and `rpmlib(…)`, gives nothing.
pub(super) fn read_requirement(dependency: &Dependency) -> Option<Alternatives> {
    let Dependency { name, flags, .. } = dependency;
    if let Some(inside) = name.strip_prefix('(') {
        return relation::parse(&inside.strip_suffix(')')?.replace(" or ", "|")).ok();
    }
    if !relation::is_package_name(name) {
        return None;
    }
    let or_equal = flags.contains(DependencyFlags::EQUAL);
    let operator = if flags.contains(DependencyFlags::LESS) {
        if or_equal {
            Operator::AtMost
        } else {
            Operator::Less
        }
    } else if flags.contains(DependencyFlags::GREATER) {
        if or_equal {
            Operator::AtLeast
        } else {
            Operator::Greater
        }
    } else if or_equal {
        Operator::Equal
    } else {
        return Some(vec![Relation::any(name)]);
    };
    Some(vec![Relation::bounded(name, operator, &dependency.version)])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_requirement_reads_back() {
        let bounds = ["", "<< 1", "<= 1", "= 1-2", ">= 1~a", ">> 1"];
        for bound in bounds {
            for text in [format!("ab {bound}"), format!("ab {bound} | cd")] {
                let alternatives = relation::parse(&text).unwrap();
                let read = read_requirement(&requirement(&alternatives));
                assert_eq!(read, Some(alternatives));
            }
        }
    }
}
