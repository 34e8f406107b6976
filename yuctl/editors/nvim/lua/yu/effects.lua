--- What a run's events do to the editor: buffers are reloaded, and findings listed.
local ctl = require("yu.ctl")

local M = {}

local QUICKFIX_TYPES = { high = "E", medium = "W", low = "I" }

---@class yu.Finding
---@field severity "high"|"medium"|"low"
---@field file string
---@field line integer
---@field message string

--- A buffer with changes of its own is left as it is: Neovim warns before that is written.
local function reload()
  for _, buffer in ipairs(vim.api.nvim_list_bufs()) do
    if vim.api.nvim_buf_is_loaded(buffer) and vim.bo[buffer].buftype == "" and not vim.bo[buffer].modified then
      vim.cmd.checktime({ args = { tostring(buffer) }, mods = { emsg_silent = true } })
    end
  end
end

---@param run string
---@param workspace string
---@param findings yu.Finding[]
local function list(run, workspace, findings)
  ---@param finding yu.Finding
  local function item(finding)
    -- Always a path from the root: Neovim would take a name such as term://… for a command.
    local path = vim.startswith(finding.file, "/") and finding.file or vim.fs.joinpath(workspace, finding.file)
    local type = QUICKFIX_TYPES[finding.severity]
    return {
      bufnr = vim.fn.bufadd(ctl.visible(path)),
      lnum = finding.line,
      type = type,
      text = ctl.visible(finding.message),
    }
  end
  vim.fn.setqflist({}, " ", { title = "yu review " .. run, items = vim.tbl_map(item, findings) })
  local window = vim.api.nvim_get_current_win()
  vim.cmd("botright cwindow")
  vim.api.nvim_set_current_win(window)
end

--- Follows a run to its end. Kinds of event that are not named here have no effect.
---@param run string
---@return vim.SystemObj?
function M.follow(run)
  local workspace = ""

  ---@param events table[]
  local function react(events)
    local changed = false
    for _, event in ipairs(events) do
      changed = changed or event.type == "file_change" or event.type == "result"
      workspace = event.type == "started" and event.workspace or workspace
    end
    if changed then
      reload()
    end
    -- In a log that is replayed, a question or a result that anything follows is history.
    local last = events[#events]
    if last.type == "question" then
      ctl.say(("run %s waits for your approval: :YuApprove"):format(last.run), vim.log.levels.WARN)
    elseif last.type == "result" then
      if last.report and last.report.findings then
        list(last.run, workspace, last.report.findings)
      end
      ctl.say(("run %s: %s"):format(last.run, last.outcome or "ended"))
    end
  end

  return ctl.call({ "tail", "--", run }, { each = react })
end

return M
