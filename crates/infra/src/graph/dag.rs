//! Order among numbered nodes. Nothing here recurses, so a long chain cannot overflow the stack.

/// For each node, the nodes that it waits for.
#[derive(Clone, Debug, Default)]
pub(crate) struct Dag {
    waits_for: Vec<Vec<usize>>,
}

impl Dag {
    pub(crate) fn len(&self) -> usize {
        self.waits_for.len()
    }

    pub(crate) fn add_node(&mut self) -> usize {
        self.waits_for.push(Vec::new());
        self.len() - 1
    }

    pub(crate) fn add_edge(&mut self, later: usize, earlier: usize) {
        if self.waits_for[later].last() != Some(&earlier) {
            self.waits_for[later].push(earlier);
        }
    }

    pub(crate) fn waits_for(&self, node: usize) -> &[usize] {
        &self.waits_for[node]
    }

    /// For each node, the nodes that wait for it.
    pub(crate) fn reversed(&self) -> Self {
        let mut waiting = vec![Vec::new(); self.len()];
        for (later, all_earlier) in self.waits_for.iter().enumerate() {
            for earlier in all_earlier {
                waiting[*earlier].push(later);
            }
        }
        Self { waits_for: waiting }
    }

    /// Which nodes are among `starts` or are waited for by one of them, however indirectly.
    pub(crate) fn reach(&self, starts: impl IntoIterator<Item = usize>) -> Vec<bool> {
        let mut reached = vec![false; self.len()];
        let mut pending: Vec<usize> = starts.into_iter().collect();
        while let Some(node) = pending.pop() {
            if !std::mem::replace(&mut reached[node], true) {
                pending.extend(&self.waits_for[node]);
            }
        }
        reached
    }

    /// The nodes, each after all that it waits for, as far as cycles allow.
    pub(crate) fn order(&self) -> Vec<usize> {
        let mut order = Vec::with_capacity(self.len());
        let mut seen = vec![false; self.len()];
        for start in 0..self.len() {
            if std::mem::replace(&mut seen[start], true) {
                continue;
            }
            let mut trail = vec![(start, self.waits_for[start].iter())];
            while let Some((node, rest)) = trail.last_mut() {
                if let Some(&next) = rest.find(|next| !seen[**next]) {
                    seen[next] = true;
                    trail.push((next, self.waits_for[next].iter()));
                } else {
                    order.push(*node);
                    trail.pop();
                }
            }
        }
        order
    }

    /// A number for each node, equal only for nodes that lie on a common cycle (Kosaraju).
    fn components(&self) -> Vec<Option<usize>> {
        let reversed = self.reversed();
        let mut components = vec![None; self.len()];
        for start in self.order().into_iter().rev() {
            let mut pending = vec![start];
            while let Some(node) = pending.pop() {
                if components[node].is_none() {
                    components[node] = Some(start);
                    pending.extend(reversed.waits_for(node));
                }
            }
        }
        components
    }

    /// The nodes of one cycle, each waiting for the next and the last for the first.
    pub(crate) fn find_cycle(&self) -> Option<Vec<usize>> {
        let components = self.components();
        let next = |node: usize| {
            self.waits_for[node].iter().copied().find(|next| components[*next] == components[node])
        };
        let mut trail = vec![(0..self.len()).find(|node| next(*node).is_some())?];
        loop {
            let node = next(*trail.last()?)?;
            if let Some(start) = trail.iter().position(|visited| *visited == node) {
                return Some(trail.split_off(start));
            }
            trail.push(node);
        }
    }

    /// Adds each `(later, earlier)` that closes no cycle, taking them in the order given.
    pub(crate) fn add_edges_unless_cyclic(&mut self, edges: &[(usize, usize)]) {
        let mut with_all = self.clone();
        for (later, earlier) in edges {
            with_all.add_edge(*later, *earlier);
        }
        let components = with_all.components();
        // Only an edge that lies on a cycle with all the others present needs a search of its own.
        for &(later, earlier) in edges {
            if components[later] != components[earlier] || !self.reach([earlier])[later] {
                self.add_edge(later, earlier);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn dag(nodes: usize, edges: &[(usize, usize)]) -> Dag {
        let mut dag = Dag { waits_for: vec![Vec::new(); nodes] };
        for (later, earlier) in edges {
            dag.add_edge(*later, *earlier);
        }
        dag
    }

    #[test]
    fn a_cycle_is_reported_without_its_approaches() {
        assert_eq!(dag(4, &[(0, 1), (1, 2), (2, 3), (2, 1)]).find_cycle(), Some(vec![1, 2]));
        assert_eq!(dag(1, &[(0, 0)]).find_cycle(), Some(vec![0]));
        assert_eq!(dag(3, &[(0, 1), (0, 2), (1, 2)]).find_cycle(), None);
    }

    #[test]
    fn a_long_chain_needs_no_stack() {
        let edges: Vec<_> = (1..100_000).map(|node| (node - 1, node)).collect();
        assert_eq!(dag(100_000, &edges).order()[0], 99_999);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn only_edges_that_close_a_cycle_are_left_out(
            edges in proptest::collection::vec((0..8usize, 0..8usize), 0..20),
        ) {
            let mut dag = dag(8, &[]);
            dag.add_edges_unless_cyclic(&edges);
            prop_assert_eq!(dag.find_cycle(), None);
            for (later, earlier) in edges {
                prop_assert!(dag.waits_for(later).contains(&earlier) || dag.reach([earlier])[later]);
            }
        }
    }
}
