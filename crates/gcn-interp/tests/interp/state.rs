//! Running a few instructions on given registers, and reading the registers back.

use gcn_interp::{Arch, Dispatch, Stop, WaveSize};

use crate::support::{Ram, assemble_for, dispatch, run, to_words};

const REGISTERS: usize = 16;
/// Where in the data the state is passed.
const OFFSET: usize = 0x8000;
const VECTORS: usize = OFFSET + 128;

#[derive(Clone, PartialEq, Debug)]
pub struct State {
    /// `s0` to `s15`, then VCC, EXEC and SCC.
    pub scalars: [u32; REGISTERS + 5],
    pub vectors: [[u32; 64]; REGISTERS],
}

impl State {
    pub const VCC: usize = REGISTERS;
    pub const EXEC: usize = REGISTERS + 2;
    pub const SCC: usize = REGISTERS + 4;

    pub fn new(exec: u64) -> Self {
        let mut state = Self {
            scalars: [0; _],
            vectors: [[0; _]; _],
        };
        state.set_pair(Self::EXEC, exec);
        state
    }

    pub fn pair(&self, index: usize) -> u64 {
        u64::from(self.scalars[index + 1]) << 32 | u64::from(self.scalars[index])
    }

    pub fn set_pair(&mut self, index: usize, value: u64) {
        self.scalars[index] = value as u32;
        self.scalars[index + 1] = (value >> 32) as u32;
    }

    pub fn set_lane_pair(&mut self, register: usize, lane: usize, value: u64) {
        self.vectors[register][lane] = value as u32;
        self.vectors[register + 1][lane] = (value >> 32) as u32;
    }

    pub fn lane_pair(&self, register: usize, lane: usize) -> u64 {
        u64::from(self.vectors[register + 1][lane]) << 32 | u64::from(self.vectors[register][lane])
    }
}

/// Code between a prologue that clears LDS and loads a [`State`], and an epilogue that stores
/// the state.
pub struct Snippet {
    pub dispatch: Dispatch,
    pub ram: Ram,
}

impl Snippet {
    pub fn new(arch: Arch, source: &str) -> Self {
        Self::many(arch, &[source]).next().unwrap()
    }

    /// A snippet of two words for the caller to fill in, and their index in the code.
    pub fn blank(arch: Arch) -> (Self, usize) {
        const PLACEHOLDER: u32 = 0xffff_fffc;
        let snippet = Self::new(arch, &format!(".long {PLACEHOLDER}, {PLACEHOLDER}"));
        let slot = snippet
            .ram
            .code
            .iter()
            .position(|&word| word == PLACEHOLDER)
            .unwrap();
        (snippet, slot)
    }

    pub fn many(arch: Arch, sources: &[&str]) -> impl Iterator<Item = Self> + use<> {
        Self::many_for(arch, WaveSize::Wave64, sources)
    }

    /// Assembles them all with one run of the assembler.
    pub fn many_for(
        arch: Arch,
        size: WaveSize,
        sources: &[&str],
    ) -> impl Iterator<Item = Self> + use<> {
        const SEPARATOR: u32 = 0xffff_fffd;
        // RDNA 2 has only 12 bits for an offset, so the base lies amid the vectors.
        let each_vector = |line: fn(usize, isize) -> String| {
            (0..REGISTERS)
                .map(|n| line(n, 256 * n as isize - 2048))
                .collect::<String>()
        };
        let loads = each_vector(|n, offset| {
            format!("global_load_dword v{n}, v31, s[32:33] offset:{offset}\n")
        });
        let stores = each_vector(|n, offset| {
            format!("global_store_dword v31, v{n}, s[32:33] offset:{offset}\n")
        });
        let prologue = format!(
            "s_add_u32 s30, s0, {OFFSET}\n s_mov_b32 s31, s1\n s_add_u32 s32, s0, {VECTORS} + 2048\n s_mov_b32 s33, s1
             v_lshlrev_b32 v30, 5, v0\n v_and_b32 v30, 0x3ff, v30\n ds_write_b128 v30, v[24:27]\n ds_write_b128 v30, v[24:27] offset:16
             v_lshlrev_b32 v31, 2, v0\n {loads}
             s_load_dwordx16 s[0:15], s[30:31], 0\n s_load_dwordx8 s[36:43], s[30:31], 64
             s_mov_b64 vcc, s[36:37]\n s_mov_b64 exec, s[38:39]\n s_cmp_lg_u32 s40, 0"
        );
        // RDNA has no scalar stores.
        let gathering: String = (0..)
            .zip((0..REGISTERS).chain(36..41))
            .map(|(lane, n)| format!("v_writelane_b32 v30, s{n}, {lane}\n"))
            .collect();
        let epilogue = format!(
            "s_mov_b64 s[36:37], vcc\n s_mov_b64 s[38:39], exec\n s_cselect_b32 s40, 1, 0\n s_mov_b64 exec, -1\n {stores}
             {gathering}\n s_bfm_b64 exec, 21, 0\n global_store_dword v31, v30, s[30:31]\n s_endpgm"
        );
        let parts: Vec<_> = [prologue.as_str(), &epilogue]
            .into_iter()
            .chain(sources.iter().copied())
            .collect();
        let code = assemble_for(arch, size, &parts.join(&format!("\n.long {SEPARATOR}\n")));
        let parts: Vec<_> = code
            .split(|&word| word == SEPARATOR)
            .map(<[u32]>::to_vec)
            .collect();
        assert_eq!(parts.len(), sources.len() + 2);
        let mut dispatch = dispatch(arch, size.lanes() as u16);
        dispatch.descriptor.properties |= u16::from(size == WaveSize::Wave32) << 10;
        (2..parts.len()).map(move |index| Self {
            dispatch: dispatch.clone(),
            ram: Ram::new([&parts[0][..], &parts[index], &parts[1]].concat()),
        })
    }

    /// Puts `state` where the prologue finds it.
    pub fn load(&mut self, state: &State) {
        for (offset, words) in [
            (OFFSET, &state.scalars[..]),
            (VECTORS, state.vectors.as_flattened()),
        ] {
            self.ram.data[offset..][..4 * words.len()].copy_from_slice(bytemuck::cast_slice(words));
        }
    }

    pub fn try_run(&mut self, state: &State) -> Result<State, Stop> {
        self.load(state);
        run(&self.dispatch, &mut self.ram)?;
        let mut after = state.clone();
        for (offset, words) in [
            (OFFSET, &mut after.scalars[..]),
            (VECTORS, after.vectors.as_flattened_mut()),
        ] {
            words.copy_from_slice(&to_words(&self.ram.data[offset..][..4 * words.len()]));
        }
        Ok(after)
    }

    pub fn run(&mut self, state: &State) -> State {
        self.try_run(state).unwrap()
    }
}
