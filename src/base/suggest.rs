//! Did-you-mean for names.

/// Anything longer is no name, and would be slow to compare.
const LONGEST_NAME: usize = 100;

/// Finds the candidate that `word` is most likely a misspelling of.
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = fold(word);
    if word.len() > LONGEST_NAME {
        return None;
    }
    let tolerance = (word.len() / 3).clamp(1, 4);
    let letters = word.chars().count();
    candidates
        .into_iter()
        .map(|candidate| (fold(candidate), candidate))
        // Each letter that one has more is an edit, and most candidates end here.
        .filter(|(folded, _)| folded.chars().count().abs_diff(letters) <= tolerance)
        .map(|(folded, candidate)| (strsim::osa_distance(&word, &folded), candidate))
        .filter(|(distance, _)| *distance <= tolerance)
        .min()
        .map(|(_, candidate)| candidate)
}

/// Whether `word` is within two letters of a candidate, which a name of its own hardly would be.
pub fn is_slip<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> bool {
    let candidate = closest(word, candidates);
    candidate.is_some_and(|candidate| strsim::osa_distance(&fold(word), &fold(candidate)) <= 2)
}

/// Writes a help line that names the closest candidate, if any is close.
pub fn did_you_mean<'a>(
    word: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<String> {
    closest(word, candidates).map(|name| {
        if name.eq_ignore_ascii_case(word) {
            format!("did you mean `{name}`? Upper and lower case differ")
        } else {
            format!("did you mean `{name}`?")
        }
    })
}

/// Drops case and separators, which are the commonest mistakes and so should cost nothing.
fn fold(name: &str) -> String {
    name.chars()
        .filter(|c| !matches!(c, '-' | '_'))
        .flat_map(char::to_lowercase)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suggests_only_names_that_are_close() {
        let names = ["maxPods", "clusterDNS", "port"];
        assert_eq!(closest("maxPod", names), Some("maxPods"));
        assert_eq!(closest("cluster-dns", names), Some("clusterDNS"));
        assert_eq!(closest("banana", names), None);
    }
}
