module github.com/chnative/chnative/chotel

go 1.26.0

require github.com/chnative/chnative v0.1.0
require github.com/chnative/chnative/chtest v0.1.0
replace github.com/chnative/chnative => ../
replace github.com/chnative/chnative/chtest => ../chtest
