//! The Merkle tree of RFC 6962, section 2.1.

use ring::digest::{Context, SHA256};

pub type Hash = [u8; 32];

pub fn sha256(parts: &[&[u8]]) -> Hash {
    let mut context = Context::new(&SHA256);
    parts.iter().for_each(|part| context.update(part));
    let mut hash = Hash::default();
    hash.copy_from_slice(context.finish().as_ref());
    hash
}

pub fn leaf(data: &[u8]) -> Hash {
    sha256(&[&[0], data])
}

fn node(left: &Hash, right: &Hash) -> Hash {
    sha256(&[&[1], left, right])
}

/// A growing tree that keeps only the roots of its full subtrees.
#[derive(Debug, Clone, Default)]
pub struct Tree {
    size: u64,
    peaks: Vec<Hash>,
}

impl Tree {
    pub fn push(&mut self, leaf: Hash) {
        let merged = self.peaks.len() - self.size.trailing_ones() as usize;
        let peak = self.peaks.drain(merged..).rfold(leaf, |right, left| node(&left, &right));
        self.peaks.push(peak);
        self.size += 1;
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn root(&self) -> Hash {
        let root = self.peaks.iter().rev().copied().reduce(|right, left| node(&left, &right));
        root.unwrap_or_else(|| sha256(&[]))
    }
}

pub fn root(leaves: &[Hash]) -> Hash {
    let mut tree = Tree::default();
    leaves.iter().for_each(|leaf| tree.push(*leaf));
    tree.root()
}

/// The size of the left subtree: the largest power of two below `size`.
fn split(size: u64) -> u64 {
    1 << (size - 1).ilog2()
}

/// The siblings on the way from a leaf up to the root.
pub fn path(leaves: &[Hash], index: usize) -> Vec<Hash> {
    if leaves.len() < 2 {
        return Vec::new();
    }
    let (left, right) = leaves.split_at(split(leaves.len() as u64) as usize);
    let (mut path, sibling) = match index.checked_sub(left.len()) {
        None => (path(left, index), right),
        Some(index) => (path(right, index), left),
    };
    path.push(root(sibling));
    path
}

/// The root that `path` leads to, if it is a path for that place in a tree of `size` leaves.
pub fn follow(leaf: Hash, index: u64, size: u64, path: &[Hash]) -> Option<Hash> {
    if size < 2 {
        return (index < size && path.is_empty()).then_some(leaf);
    }
    let ((sibling, below), left) = (path.split_last()?, split(size));
    Some(match index.checked_sub(left) {
        None => node(&follow(leaf, index, left, below)?, sibling),
        Some(index) => node(sibling, &follow(leaf, index, size - left, below)?),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn roots_are_those_of_certificate_transparency() {
        let data = ["", "00", "10", "2021", "3031", "40414243", "5051525354555657"];
        let leaves = data.map(|data| leaf(&hex::decode(data).unwrap()));
        for (size, expected) in [
            (0, "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"),
            (1, "6e340b9cffb37a989ca544e6bb780a2c78901d3fb33738768511a30617afa01d"),
            (3, "aeb6bcfe274b70a14fb067a5e5578264db0fa9b51af5e0ba159158f329e06e77"),
            (7, "ddb89be403809e325750d3d263cd78929c2942b7942a34b77e122c9594a74c8c"),
        ] {
            assert_eq!(hex::encode(root(&leaves[..size])), expected);
        }
    }

    #[test]
    fn a_path_proves_its_own_leaf_only() {
        for size in 1..40u8 {
            let leaves: Vec<_> = (0..size).map(|byte| leaf(&[byte])).collect();
            for (index, own) in leaves.iter().enumerate() {
                let reached = |leaf, place| follow(leaf, place, size.into(), &path(&leaves, index));
                assert_eq!(reached(*own, index as u64), Some(root(&leaves)));
                assert_ne!(reached(*own, index as u64 + 1), Some(root(&leaves)));
                assert_ne!(reached(leaf(b"other"), index as u64), Some(root(&leaves)));
            }
        }
    }
}
