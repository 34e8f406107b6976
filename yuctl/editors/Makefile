# `make` builds the client, Pi's extension and vscode/yu.vsix. It needs Node.js 22.
# `make lint` also needs nvim, lua-language-server, selene and stylua.

export PATH := $(CURDIR)/node_modules/.bin:$(PATH)
LUA_CACHE := $(CURDIR)/node_modules/.cache/lua

.PHONY: build lint

build: node_modules/.package-lock.json
	npm run build --workspaces

lint: build
	tsc
	cd ../.. && biome ci --error-on-warnings
	stylua --check nvim tests
	selene nvim tests
	VIMRUNTIME="$$(nvim --clean --headless '+lua io.write(vim.env.VIMRUNTIME)' +quit)" \
		lua-language-server --check . --checklevel Hint --logpath $(LUA_CACHE) --metapath $(LUA_CACHE)

node_modules/.package-lock.json: package-lock.json
	npm ci
