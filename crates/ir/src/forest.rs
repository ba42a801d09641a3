//! Trees that grow at the leaves, and in which any ancestor is O(log n) steps away.
//!
//! Each node has one *jump pointer* beside its parent. The jumps along a path have the lengths of a skew-binary
//! number's digits, and depend only on the depth, so two nodes of one depth jump equally far.

/// Trees whose nodes are numbered from zero, in the order that they are added.
#[derive(Clone, Debug, Default)]
pub struct Forest {
    nodes: Vec<Node>,
}

/// A root is its own parent and its own jump.
#[derive(Clone, Copy, Debug)]
struct Node {
    parent: u32,
    jump: u32,
    depth: u32,
}

impl Forest {
    /// Removes all nodes.
    pub fn clear(&mut self) {
        self.nodes.clear();
    }

    #[inline]
    fn node(&self, node: u32) -> Node {
        self.nodes[node as usize]
    }

    /// Adds a child of `parent`, or a root, and returns its number.
    #[inline]
    pub fn add(&mut self, parent: Option<u32>) -> u32 {
        let number = self.nodes.len() as u32;
        let Some(parent) = parent else {
            self.nodes.push(Node { parent: number, jump: number, depth: 0 });
            return number;
        };
        let above = self.node(parent);
        let first = self.node(above.jump);
        let second = self.node(first.jump);
        // Two jumps of one length, and the step to the parent, merge into one jump.
        let jump = if above.depth - first.depth == first.depth - second.depth { first.jump } else { parent };
        self.nodes.push(Node { parent, jump, depth: above.depth + 1 });
        number
    }

    /// The parent; none for a root.
    #[inline]
    pub fn parent(&self, node: u32) -> Option<u32> {
        Some(self.node(node).parent).filter(|&parent| parent != node)
    }

    /// How many ancestors `node` has.
    #[inline]
    pub fn depth(&self, node: u32) -> u32 {
        self.node(node).depth
    }

    /// The first node on the way from `node` to its root that passes `test`, or else the root. Above a node that
    /// passes, all must.
    #[inline]
    pub fn lowest(&self, mut node: u32, test: impl Fn(u32) -> bool) -> u32 {
        while !test(node) && self.depth(node) > 0 {
            let Node { parent, jump, .. } = self.node(node);
            node = if test(jump) { parent } else { jump };
        }
        node
    }

    /// The ancestor of `node` at `depth`; `node` itself if it lies no deeper.
    #[inline]
    pub fn ancestor(&self, node: u32, depth: u32) -> u32 {
        self.lowest(node, |above| self.depth(above) <= depth)
    }

    /// The two siblings at which the paths down to `left` and to `right` part. There are none if one of them is
    /// the other or lies above it, or if they are in different trees.
    pub fn fork(&self, left: u32, right: u32) -> Option<(u32, u32)> {
        let depth = self.depth(left).min(self.depth(right));
        let mut pair = (self.ancestor(left, depth), self.ancestor(right, depth));
        while pair.0 != pair.1 && self.depth(pair.0) > 0 {
            let (left, right) = (self.node(pair.0), self.node(pair.1));
            if left.parent == right.parent {
                return Some(pair);
            }
            pair = if left.jump == right.jump { (left.parent, right.parent) } else { (left.jump, right.jump) };
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::Forest;

    #[test]
    fn jumps_agree_with_walking_the_parents() {
        let mut forest = Forest::default();
        // The model: the path from its root to each node.
        let mut paths: Vec<Vec<u32>> = Vec::new();
        for node in 0..200u32 {
            let parent = (node % 70 != 0).then(|| node - 1 - (node * 7919 % 11 / 8 * 3).min(node - 1));
            assert_eq!(forest.add(parent), node);
            let mut path = parent.map(|parent| paths[parent as usize].clone()).unwrap_or_default();
            path.push(node);
            paths.push(path);
        }
        for (left, left_path) in (0..).zip(&paths) {
            for (depth, &ancestor) in (0..).zip(left_path) {
                assert_eq!(forest.ancestor(left, depth), ancestor);
            }
            for (right, right_path) in (0..).zip(&paths) {
                let parting = left_path.iter().copied().zip(right_path.iter().copied()).find(|(a, b)| a != b);
                assert_eq!(forest.fork(left, right), parting.filter(|_| left_path[0] == right_path[0]));
            }
        }
    }
}
