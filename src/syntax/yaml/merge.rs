//! Layering: maps merge by key, `!append` adds to a list, and everything else is replaced.

use std::collections::HashMap;

use super::{Entry, Tree, Value};

/// Lays `over` on `base`.
///
/// A `null` stays in the result: readers treat it as absent, and it also cancels a built-in default.
pub fn merge(base: &Tree, over: &Tree) -> Tree {
    let (Value::Map(below), Value::Map(above)) = (&base.value, &over.value) else {
        return replace(base, over);
    };
    let mut entries = below.to_vec();
    let positions: HashMap<&str, usize> = below
        .iter()
        .enumerate()
        .map(|(position, entry)| (&*entry.key, position))
        .collect();
    for entry in above.iter() {
        match positions.get(&*entry.key) {
            Some(&position) => {
                entries[position] = Entry {
                    value: merge(&below[position].value, &entry.value),
                    ..entry.clone()
                }
            }
            None => entries.push(entry.clone()),
        }
    }
    Tree {
        value: Value::Map(entries.into()),
        span: over.span.clone(),
    }
}

fn replace(base: &Tree, over: &Tree) -> Tree {
    let Value::Append(added) = &over.value else {
        return over.clone();
    };
    let items = base.items().iter().chain(added.iter()).cloned().collect();
    let value = match base.value {
        // Both still wait for a list beneath them.
        Value::Append(_) => Value::Append(items),
        _ => Value::List(items),
    };
    let span = over.span.clone();
    Tree { value, span }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value as Json, json};

    use super::*;
    use crate::syntax::yaml::read::tests::tree;
    use crate::syntax::yaml::scalar::to_json;

    #[test]
    fn maps_merge_lists_are_replaced_and_values_keep_their_line() {
        let merged = merge(
            &tree("a: {x: 1, y: 2}\nb: [1, 2]\nc: 1"),
            &tree("\n\n\na: {y: 3}\nb: [9]\nc: null"),
        );
        assert_eq!(
            to_json(&merged),
            json!({"a": {"x": 1, "y": 3}, "b": [9], "c": null})
        );
        assert_eq!(merged.get("a.x").unwrap().span.line(), 1);
        assert_eq!(merged.get("a.y").unwrap().span.line(), 4);
        assert!(merged.get("c").is_none());
    }

    fn random(rng: &mut fastrand::Rng, depth: u32) -> Json {
        match rng.u32(if depth == 0 { 0..3 } else { 0..7 }) {
            0 => Json::Null,
            1 => json!(rng.u8(..)),
            2 => json!([rng.u8(..)]),
            _ => (0..rng.usize(0..4))
                .map(|_| (rng.char('a'..='d').to_string(), random(rng, depth - 1)))
                .collect(),
        }
    }

    #[test]
    fn the_upper_layer_always_wins_and_merging_again_changes_nothing() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let (base, over) = (
                tree(&random(&mut rng, 3).to_string()),
                tree(&random(&mut rng, 3).to_string()),
            );
            let merged = merge(&base, &over);
            assert_eq!(to_json(&merge(&merged, &over)), to_json(&merged));
            assert_eq!(to_json(&merge(&base, &base)), to_json(&base));
            for (keys, leaf) in over.leaves().into_iter().filter(|(_, leaf)| !leaf.is_map()) {
                let found = keys
                    .iter()
                    .fold(&merged, |node, key| &node.entry(key).unwrap().value);
                assert_eq!((to_json(found), &found.span), (to_json(leaf), &leaf.span));
            }
            for entry in base
                .entries()
                .iter()
                .filter(|entry| over.is_map() && over.entry(&entry.key).is_none())
            {
                assert_eq!(
                    to_json(&merged.entry(&entry.key).unwrap().value),
                    to_json(&entry.value)
                );
            }
        }
    }
}
