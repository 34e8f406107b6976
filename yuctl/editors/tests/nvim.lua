--- Run by tests/tests/real/editors.rs, in a throw-away project with a scripted model.
--- A second Neovim has the plugin, and is typed into as a user would.

--- Turns a test that would hang for ever into one that fails.
local HANG_MS = 120000
local ONLINE = "Run this online: echo fetched-$((6*7))"

local plugin = vim.fs.joinpath(vim.fs.dirname(vim.fs.dirname(arg[0])), "nvim")
local keep_notes = "lua _G.notes = {}; vim.notify = function(text) table.insert(_G.notes, text) end"
local options = "set noswapfile columns=240 lines=60 runtimepath^=" .. plugin
local embedded = { "nvim", "--clean", "--embed", "--headless", "--cmd", options, "--cmd", keep_notes }
local editor = vim.fn.jobstart(embedded, { rpc = true })

---@param expression string In Lua.
---@return any
local function ask(expression)
  return vim.rpcrequest(editor, "nvim_exec_lua", "return " .. expression, {})
end

---@param command string
local function run(command)
  vim.rpcrequest(editor, "nvim_command", command)
end

---@param keys string
local function press(keys)
  vim.rpcrequest(editor, "nvim_input", keys)
end

--- The text of all the windows, and the notifications since the test began.
---@return string
local function screen()
  local texts = ask("_G.notes")
  for _, buffer in ipairs(ask("vim.fn.tabpagebuflist()")) do
    vim.list_extend(texts, ask(("vim.fn.getbufline(%d, 1, '$')"):format(buffer)))
  end
  return table.concat(texts, "\n")
end

---@param what string
---@param holds fun(): boolean
local function await(what, holds)
  if not vim.wait(HANG_MS, holds, 20) then
    error(("expected %s in:\n%s"):format(what, screen()), 3)
  end
end

---@param text string
local function see(text)
  await(text, function()
    return screen():find(text, 1, true) ~= nil
  end)
end

local function same(actual, expected)
  assert(vim.deep_equal(actual, expected), vim.inspect({ actual = actual, expected = expected }))
end

--- The first object that `yuctl` prints.
---@param ... string
---@return table
local function yuctl(...)
  return vim.json.decode(vim.fn.systemlist({ "yuctl", "--json", ... })[1])
end

---@return string
local function shown_run()
  return ask("vim.b[vim.fn.tabpagebuflist()[2]].yu_run")
end

local function open_question()
  see("waits for your approval")
  run("YuApprove")
  await("the question's window", function()
    return ask("vim.api.nvim_win_get_config(0).relative") ~= ""
  end)
end

---@param name string
---@param steps fun()
local function test(name, steps)
  print(name)
  run("silent only | edit greet.sh | lua _G.notes = {}")
  steps()
  same(ask("vim.v.errmsg"), "")
end

test("a task on a range saves the buffer, streams beside it, and reloads it", function()
  run("1s/sh/bash/")
  run("3,4Yu Fix the greeting.")
  see("✓ verified")
  see(": verified")
  same(
    ask("vim.fn.getline(1, '$')"),
    { "#!/bin/bash", "# Greets whoever is named.", "name=${1:-world}", 'echo "Hello, $name!"' }
  )
  same(
    yuctl("tail", shown_run()).task,
    'Fix the greeting.\n\nIn greet.sh, lines 3-4:\n```\nname=${1:-world}\necho "Helo, $name!"\n```'
  )
end)

test("the last run's changes are shown, and undone", function()
  run("YuDiff")
  see('+echo "Hello, $name!"')
  run("close")
  run("YuUndo")
  see(": done")
  same(ask("vim.fn.getline(4)"), 'echo "Helo, $name!"')
end)

test("a question is shown whole and as text, and approved", function()
  local command = "echo fetched-$((6*7)) # \27]0;owned\7 | !touch obeyed"
  run("Yu Run this online: " .. command)
  open_question()
  same(ask("vim.fn.getline(1, '$')"), { command })
  press("y")
  see("fetched-42")
  see("␛]0;owned␇")
  see(": answered")
end)

test("a run from a terminal is attached to, streams, and is cancelled and resumed", function()
  local id = yuctl("run", "--detach", "Think for ever.").run
  run("YuAttach " .. id)
  see("Let me think about that")
  press("<C-w>lc")
  see(id .. ": cancelled")
  run("YuResume")
  see("resumed")
  run("lua _G.notes = {}")
  run("YuCancel")
  see(id .. ": cancelled")
end)

test("findings fill the quickfix list, and their words run nothing", function()
  run("YuReview")
  see(": answered")
  local items = vim.tbl_map(function(item)
    return { ask(("vim.api.nvim_buf_get_name(%d)"):format(item.bufnr)), item.lnum, item.type }
  end, ask("vim.fn.getqflist()"))
  local project = vim.fn.getcwd()
  same(items, { { project .. "/greet.sh", 3, "E" }, { project .. "/term:/`touch obeyed`|!touch obeyed", 0, "I" } })
  see("An empty name is greeted as the world.")
  run("silent clast")
  same({ ask("vim.bo.buftype"), vim.fn.filereadable("obeyed") }, { "", 0 })
end)

test("a run goes on after a crash of the daemon, and nothing is shown twice", function()
  run("Yu " .. ONLINE)
  see("waits for your approval")
  see("Allow network?")
  vim.uv.kill(yuctl("daemon", "status").pid, "sigkill")
  see("✓ answered")
  see(": answered")
  same(select(2, screen():gsub("Allow network", "")), 1)
end)

test("an error gives its hint, and a missing yu says what to install", function()
  run("YuCancel nothing")
  see("yu: there is no run `nothing`\nhint: `yuctl ps --all` lists them.")
  run("let g:yu_program = 'no-yuctl'")
  run("Yu Fix the greeting.")
  see("no-yuctl was not found. Install yu")
end)

vim.fn.jobstop(editor)
