//go:build chnative_plain

package mem

const forcePlain = true
