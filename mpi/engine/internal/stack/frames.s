// The same text serves every architecture.

TEXT ·frame128K(SB), $131072-0
	RET

TEXT ·frame256K(SB), $262144-0
	RET

TEXT ·frame512K(SB), $524288-0
	RET

TEXT ·frame1M(SB), $1048576-0
	RET

TEXT ·frame2M(SB), $2097152-0
	RET

TEXT ·frame4M(SB), $4194304-0
	RET

TEXT ·frame8M(SB), $8388608-0
	RET

TEXT ·frame16M(SB), $16777216-0
	RET

TEXT ·frame32M(SB), $33554432-0
	RET

TEXT ·frame64M(SB), $67108864-0
	RET

TEXT ·frame128M(SB), $134217728-0
	RET
