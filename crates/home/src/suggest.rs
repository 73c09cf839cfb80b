//! Near misses, by spelling and by sound. They are only ever suggested.

use pinyin::ToPinyin;

use crate::fold::fold_simplified;

const MOST: usize = 5;
const SHORTLIST: usize = 24;
const LEAST_SIMILARITY: f64 = 0.6;

/// Names in pinyin, so that homophones are equal and other text stays as it is spelled.
#[derive(Debug, Default)]
pub(crate) struct Sounds {
    entries: Vec<(u128, Box<str>, usize)>,
}

impl Sounds {
    pub fn add(&mut self, folded: &str, owner: usize) {
        let sound = sound(folded);
        self.entries.push((letter_pairs(&sound), sound.into(), owner));
    }

    /// The owners of the names nearest to `folded`, best first.
    pub fn nearest(&self, folded: &str, allowed: impl Fn(usize) -> bool) -> Vec<usize> {
        self.scored(folded, allowed).into_iter().map(|(_, owner)| owner).collect()
    }

    /// The same, each after its similarity, which is at most 1.
    pub fn scored(&self, folded: &str, allowed: impl Fn(usize) -> bool) -> Vec<(f64, usize)> {
        let sound = sound(folded);
        let pairs = letter_pairs(&sound);
        // Counting shared letter pairs is cheap; edit distance is spent on the best few alone.
        let mut shortlist: Vec<(u32, usize)> = (self.entries.iter().enumerate())
            .filter(|(_, (theirs, _, owner))| {
                (theirs & pairs).count_ones() * 3 >= pairs.count_ones() && allowed(*owner)
            })
            .map(|(index, (theirs, ..))| ((theirs ^ pairs).count_ones(), index))
            .collect();
        if shortlist.len() > SHORTLIST {
            shortlist.select_nth_unstable(SHORTLIST);
            shortlist.truncate(SHORTLIST);
        }
        let mut scored: Vec<(f64, usize)> = (shortlist.into_iter().map(|(_, index)| &self.entries[index]))
            .map(|(_, name, owner)| (strsim::normalized_damerau_levenshtein(name, &sound), *owner))
            .filter(|(similarity, _)| *similarity >= LEAST_SIMILARITY)
            .collect();
        scored.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        let mut best: Vec<(f64, usize)> = Vec::new();
        for (similarity, owner) in scored {
            if best.len() < MOST && best.iter().all(|(_, other)| *other != owner) {
                best.push((similarity, owner));
            }
        }
        best
    }
}

/// The one of `names` that `name` was most likely meant to be, if any is near.
pub fn nearest_name<'a>(name: &str, names: &[&'a str]) -> Option<&'a str> {
    let mut sounds = Sounds::default();
    for (index, candidate) in names.iter().enumerate() {
        sounds.add(&fold_simplified(candidate), index);
    }
    sounds.nearest(&fold_simplified(name), |_| true).first().map(|index| names[*index])
}

fn sound(folded: &str) -> String {
    let mut sound = String::with_capacity(folded.len());
    for c in folded.chars() {
        // 筒灯1 is said as 筒灯一.
        let said = c.to_digit(10).and_then(|digit| "零一二三四五六七八九".chars().nth(digit as usize));
        match said.unwrap_or(c).to_pinyin() {
            Some(syllable) => sound.push_str(syllable.plain()),
            None => sound.push(c),
        }
    }
    sound
}

fn letter_pairs(text: &str) -> u128 {
    text.as_bytes()
        .windows(2)
        .fold(0, |set, pair| set | 1 << ((u32::from(pair[0]) * 37 + u32::from(pair[1])) % 128))
}
