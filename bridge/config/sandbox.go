package config

// Sandbox is what a confined server is granted. It gets nothing else.
type Sandbox struct {
	// Read and Write are folders or files. What may be written may be read.
	Read  []string `key:"read" is:"path"`
	Write []string `key:"write" is:"path"`
	// Connect lists the TCP ports that a native server may reach.
	Connect []int `key:"connect"`
	// Memory caps a module's memory. It is 0 when unset.
	Memory Size `key:"memory" is:"zero"`
}
