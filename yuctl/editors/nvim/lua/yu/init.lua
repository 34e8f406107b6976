--- The commands. Each is a call of `yuctl`.
local approval = require("yu.approval")
local ctl = require("yu.ctl")
local view = require("yu.view")

local M = {}

---@alias yu.Command vim.api.keyset.create_user_command.command_args

--- The run that was shown last, and the folder in which a task was last started.
---@type string?, string?
local last_run, last_folder

---@param run string
local function show(run)
  last_run = run
  view.show(run)
end

---@param events { run: string }[]
local function show_started(events)
  show(events[1].run)
end

--- The task, with the range that it is about. The file is saved, because the agent reads it from the disk.
---@param words string
---@param call yu.Command
---@param folder string
---@return string
local function brief(words, call, folder)
  local file = vim.bo.buftype == "" and vim.api.nvim_buf_get_name(0) or ""
  if file ~= "" then
    vim.cmd("silent update")
  end
  if call.range == 0 then
    return words
  end
  local place = file == "" and "a buffer that is no file" or vim.fs.relpath(folder, file) or file
  local text, fence = table.concat(vim.api.nvim_buf_get_lines(0, call.line1 - 1, call.line2, true), "\n"), "```"
  while text:find(fence, 1, true) do
    fence = fence .. fence
  end
  return ("%s\n\nIn %s, lines %d-%d:\n%s\n%s\n%s"):format(words, place, call.line1, call.line2, fence, text, fence)
end

--- A detached run outlives the editor, and its questions wait for an answer.
---@param arguments string[]
---@param words string
---@param call yu.Command
local function start(arguments, words, call)
  local folder = vim.b.yu_run and last_folder or vim.bo.buftype == "" and vim.fs.root(0, ".git") or vim.fn.getcwd()
  last_folder = folder
  local task = brief(words, call, folder)
  vim.list_extend(arguments, { "--detach", "--workspace", folder })
  vim.list_extend(arguments, vim.g.yu_flags or {})
  vim.list_extend(arguments, task == "" and {} or { "--task-file", "-" })
  ctl.call(arguments, { input = task, done = show_started })
end

---@param act fun(run: string)
local function pick(act)
  ---@param run table
  local function describe(run)
    return ctl.visible(("%s  %-10s %s"):format(run.run, run.state == "ended" and run.outcome or run.state, run.title))
  end
  ctl.call({ "ps", "--all" }, {
    done = function(runs)
      if #runs == 0 then
        return ctl.say("there are no runs yet")
      end
      vim.ui.select(vim.iter(runs):rev():totable(), { prompt = "Which run?", format_item = describe }, function(run)
        return run and act(run.run)
      end)
    end,
  })
end

--- Acts on the run that is named, else on this buffer's, else on the last one shown, else on one that is picked.
---@param call yu.Command
---@param act fun(run: string)
local function with_run(call, act)
  local run = call.fargs[1] or vim.b.yu_run or last_run
  if run then
    act(run)
  else
    pick(act)
  end
end

---@param call yu.Command
function M.task(call)
  start({ "run", call.bang and "--continue" or nil }, call.args, call)
end

---@param call yu.Command
function M.review(call)
  start({ "review" }, call.range > 0 and call.args == "" and "Review this code." or call.args, call)
end

---@param call yu.Command
function M.attach(call)
  if call.fargs[1] then
    show(call.fargs[1])
  else
    pick(show)
  end
end

function M.approve()
  local own = vim.b.yu_run or last_run
  ctl.call({ "approvals" }, {
    ---@param questions yu.Question[]
    done = function(questions)
      local question = vim.iter(questions):find(function(open)
        return own ~= nil and vim.startswith(open.run, own)
      end) or questions[1]
      if question then
        approval.ask(question)
      else
        ctl.say("nothing is waiting")
      end
    end,
  })
end

---@param call yu.Command
function M.cancel(call)
  with_run(call, function(run)
    ctl.call({ "cancel", "--", run }, {})
  end)
end

---@param call yu.Command
function M.resume(call)
  with_run(call, function(run)
    ctl.call({ "resume", "--detach", "--", run }, {
      done = function()
        show(run)
      end,
    })
  end)
end

---@param call yu.Command
function M.diff(call)
  with_run(call, function(run)
    ctl.call({ "diff", "--", run }, {
      ---@param files { patch: string }[]
      done = function(files)
        if #files == 0 then
          return ctl.say("the run has changed no file")
        end
        local patches = vim.tbl_map(function(file)
          return file.patch
        end, files)
        vim.api.nvim_open_win(view.scratch(table.concat(patches), "diff"), true, { split = "below", win = -1 })
      end,
    })
  end)
end

---@param call yu.Command
function M.undo(call)
  with_run(call, function(run)
    ctl.call({ "undo", "--", run }, { done = show_started })
  end)
end

return M
