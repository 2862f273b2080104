//! The table through which device code turns a host function pointer into its own.

use gcn_runtime::{Block, Module, Purpose};

use crate::error::Result;

/// Gives `module` its table, and returns the memory that holds it.
pub fn install(module: &Module, host_functions: &[usize]) -> Result<Option<Block>> {
    if host_functions.is_empty() {
        return Ok(None);
    }
    let device_functions = module.read_table(".offload_ind_func_table", host_functions.len())?;
    let pairs: Vec<_> = host_functions
        .iter()
        .zip(device_functions)
        .map(|(&host, device)| [host, device])
        .collect();
    // Given only the list, the first team builds the hash table while others may already need it.
    let (pointer, words) = if let Some(pointer) = module.symbol_address("__gomp_indirect_addr_hmap")
    {
        (pointer, hash_table(&pairs))
    } else if let Some(pointer) = module.symbol_address("__gomp_indirect_addr_map") {
        (pointer, [pairs.as_flattened(), &[0]].concat())
    } else {
        // No code in the image makes an indirect call.
        return Ok(None);
    };
    let gpu = module.gpu();
    let table = gpu.allocate_block(size_of_val(&words[..]), Purpose::Table)?;
    gpu.write_words(table.address(), &words)?;
    gpu.write_words(pointer, &[table.address().0])?;
    Ok(Some(table))
}

/// Device code knows each table size by its index: the largest prime below 8, 16, 32 and so on.
fn table_size(index: usize) -> usize {
    let is_prime = |n: usize| (2..=n.isqrt()).all(|divisor| !n.is_multiple_of(divisor));
    (2..8 << index).rev().find(|&n| is_prime(n)).unwrap_or(7)
}

/// The slots that device code tries for `host`, in order.
fn probes(host: usize, size: usize) -> impl Iterator<Item = usize> {
    let hash = (host ^ host >> 32) & 0xffff_ffff;
    let step = 1 + hash % (size - 2);
    (0..size).map(move |attempt| (hash + attempt * step) % size)
}

/// An open-addressed table that is at most half full, after a header of four words.
fn hash_table(pairs: &[[usize; 2]]) -> Vec<usize> {
    let index = (0..usize::BITS as usize)
        .find(|&index| table_size(index) > 2 * pairs.len())
        .unwrap_or(0);
    let mut slots = vec![[0; 2]; table_size(index)];
    for &pair @ [host, _] in pairs {
        // The linker may have folded two functions into one host address.
        let usable = |&slot: &usize| slots[slot] == [0; 2] || slots[slot][0] == host;
        if let Some(slot) = probes(host, slots.len()).find(usable) {
            slots[slot] = pair;
        }
    }
    let count = slots.iter().filter(|&&slot| slot != [0; 2]).count();
    [&[slots.len(), count, 0, index], slots.as_flattened()].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_the_primes_that_device_code_expects() {
        let sizes: Vec<_> = (0..12).map(table_size).collect();
        assert_eq!(
            sizes,
            [7, 13, 31, 61, 127, 251, 509, 1021, 2039, 4093, 8191, 16381]
        );
    }

    #[test]
    fn colliding_functions_are_all_found() {
        // With 31 slots, these all start at the same one.
        let pairs: Vec<_> = (1..=10).map(|n| [31 * 16 * n, n]).collect();
        let table = hash_table(&pairs);
        assert_eq!(table[..4], [31, 10, 0, 2]);
        let slots: &[[usize; 2]] = table[4..].as_chunks().0;
        for pair in pairs {
            let mut tried = probes(pair[0], 31)
                .map(|slot| slots[slot])
                .take_while(|&slot| slot != [0; 2]);
            assert!(tried.any(|slot| slot == pair));
        }
    }
}
