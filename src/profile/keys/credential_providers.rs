//! The programs that give the kubelet a registry's credentials. The keys have upstream's names.

use super::FOLDER;
use crate::base::source::Spanned;
use crate::profile::form::{FreeMap, LINE, List, Section, TEXT, Text};
use crate::profile::grammar;
use crate::profile::key::{keys, optional, required};
use crate::profile::slot::Optional;
use crate::syntax::yaml::Tree;

keys! {
    pub struct CredentialProviders {
        /// The folder on the node that has each provider's program
        "binDir" bin_dir: Spanned<String> = required(FOLDER),
        /// The providers, each with the keys that it has in the kubelet's CredentialProviderConfig
        "providers" providers: Spanned<Vec<Spanned<Provider>>> =
            required(List(Section::<Provider>::FORM)),
    }
}

keys! {
    /// What a provider lacks is left to the rules for the rendered file.
    pub struct Provider {
        /// The name of the provider's program in `binDir`
        "name" name: Optional<String> = optional(LINE),
        /// Patterns for the images that the provider is asked about
        "matchImages" match_images: Optional<Vec<Spanned<String>>> = optional(List(LINE)),
        /// How long an answer is kept unless it says otherwise, such as `12h`
        "defaultCacheDuration" cache_duration: Optional<String> = optional(LINE),
        /// The version of the protocol that the program speaks
        "apiVersion" api_version: Optional<String> =
            optional(LINE).otherwise("the newest that the kubelet has"),
        /// The program's arguments
        "args" args: Optional<Vec<Spanned<String>>> = optional(List(TEXT)),
        /// The program's environment variables
        "env" env: Optional<Vec<Spanned<Variable>>> = optional(List(Section::<Variable>::FORM)),
        /// Which service account token of the pod the program is handed, from Kubernetes 1.33
        "tokenAttributes" token_attributes: Optional<Tree> = optional(FreeMap),
    }
}

keys! {
    pub struct Variable {
        /// The variable's name
        "name" name: Spanned<String> = required(Text("variable name", grammar::variable_name)),
        /// The variable's value
        "value" value: Spanned<String> = required(TEXT),
    }
}
