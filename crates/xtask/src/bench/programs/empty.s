; A kernel that ends at once, for any AMD GPU.
;
; Its descriptor is spelt out, because the directives for one differ between GPUs.
; Zeros ask for the fewest registers, and for no arguments, LDS or scratch.

	.text
	.p2align 8
	.globl empty.kd
	.type empty.kd, @object
	.size empty.kd, 64
empty.kd:
	.zero 16
	.quad empty - empty.kd
	.zero 40

	.p2align 8
empty:
	s_endpgm
