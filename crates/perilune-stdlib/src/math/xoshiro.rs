//! xoshiro256**, seeded and projected as Lua 5.4 does it, so that a seed gives the same numbers.

#[derive(Clone, Copy)]
pub struct Xoshiro([u64; 4]);

impl Xoshiro {
    pub fn new(first_seed: u64, second_seed: u64) -> Xoshiro {
        // The constant keeps the state from being all zeros, and the first results spread the seeds.
        let mut generator = Xoshiro([first_seed, 0xFF, second_seed, 0]);
        for _ in 0..16 {
            generator.bits();
        }
        generator
    }

    #[inline]
    pub fn bits(&mut self) -> u64 {
        let [a, b, c, d] = self.0;
        self.0 = [a ^ b ^ d, a ^ b ^ c, a ^ c ^ b << 17, (b ^ d).rotate_left(45)];
        b.wrapping_mul(5).rotate_left(7).wrapping_mul(9)
    }

    /// Uniform in `[0, 1)`.
    #[inline]
    pub fn float(&mut self) -> f64 {
        (self.bits() >> 11) as f64 / (1u64 << 53) as f64
    }

    /// Uniform in `[0, max]`: as many bits as `max` has, drawn until they fit.
    #[inline]
    pub fn up_to(&mut self, max: u64) -> u64 {
        let mask = u64::MAX.checked_shr(max.leading_zeros()).unwrap_or(0);
        loop {
            let drawn = self.bits() & mask;
            if drawn <= max {
                return drawn;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_seed_gives_lua_s_numbers() {
        let mut generator = Xoshiro::new(42, 7);
        assert_eq!(generator.bits() as i64, -3100642489518372304);
        assert_eq!(generator.float(), 0.9721390609072532);
        assert_eq!([0, 4, 4, 4, 1000, 1 << 62].map(|max| generator.up_to(max)), [0, 4, 4, 4, 953, 4203680283151002631]);
    }
}
