--- Runs `yuctl`, which finds or starts the daemon and follows a run across its restarts.
local M = {}

local INSTALL = "Install yu: in a clone of its repository, run `cargo install --locked --path yuctl` and "
  .. "`cargo install --locked --path yud`. Its docs/install.md has other ways. "
  .. "If yuctl is not on PATH, set vim.g.yu_program."

---@class yu.Call
---@field input? string For standard input.
---@field each? fun(objects: table[]) Is given the objects as they arrive, some at a time.
---@field done? fun(objects: table[]) Is given all of them, unless the command failed or `each` took them.

---@return string
function M.program()
  return vim.g.yu_program or "yuctl"
end

--- Replaces what could steer a terminal or reorder a line. A plugin that shows messages may not.
---@param text string
---@return string
function M.visible(text)
  return (text:gsub("%z", "^@"):gsub("[^\n]+", vim.fn.strtrans))
end

---@param text string
---@param level? integer
function M.say(text, level)
  vim.notify("yu: " .. M.visible(text), level)
end

---@param line string
---@return table
local function decode(line)
  return vim.json.decode(line, { luanil = { object = true } })
end

--- Runs a command under `--json`, and reports its failure.
---@param arguments string[] The command's name comes first.
---@param call yu.Call
---@return vim.SystemObj?
function M.call(arguments, call)
  if vim.fn.executable(M.program()) == 0 then
    return M.say(M.program() .. " was not found. " .. INSTALL, vim.log.levels.ERROR)
  end
  ---@type table[], string[]
  local objects, partial = {}, {}
  local has_result = false

  ---@param chunk? string
  local function receive(_, chunk)
    table.insert(partial, chunk or "")
    if not (chunk and chunk:find("\n", 1, true)) then
      return
    end
    local lines = vim.split(table.concat(partial), "\n", { plain = true })
    partial = { table.remove(lines) }
    local arrived = vim.tbl_map(decode, lines)
    has_result = arrived[#arrived].type == "result"
    if call.each then
      call.each(arrived)
    else
      vim.list_extend(objects, arrived)
    end
  end

  ---@param ended vim.SystemCompleted
  local function finish(ended)
    -- After a run's result, the exit code only repeats its outcome.
    if ended.signal == 0 and (ended.code == 0 or has_result) then
      return call.done and call.done(objects)
    elseif ended.stderr ~= "" then
      M.say((vim.trim(ended.stderr):gsub("^error: ", "")), vim.log.levels.ERROR)
    end
  end

  local command = vim.list_extend({ M.program(), "--json" }, arguments)
  return vim.system(command, { stdin = call.input, stdout = vim.schedule_wrap(receive) }, vim.schedule_wrap(finish))
end

return M
