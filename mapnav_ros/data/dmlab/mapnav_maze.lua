-- A DeepMind Lab level that shows whatever maze it was last given, with no items and no time limit.
-- Everything arrives as a property, so no part of a maze is ever read as Lua.

local custom_observations = require 'decorators.custom_observations'
local make_map = require 'common.make_map'

local PROPERTY_WRITTEN = 0

local api = {}
local episode = {}
local compiled = {}

function api:writeProperty(key, value)
  episode[key] = value
  return PROPERTY_WRITTEN
end

-- Naming the map makes the engine load it afresh; a quick restart would leave stale state.
function api:nextMap()
  if not compiled[episode.name] then
    -- The level cache knows a level by its contents, and those include randomly chosen textures.
    make_map.seedRng(1)
    compiled[episode.name] = make_map.makeMap{
        mapName = episode.name,
        mapEntityLayer = episode.maze,
        useSkybox = true,
        decalFrequency = 0,
        floorModelFrequency = 0,
    }
  end
  return episode.name
end

function api:updateSpawnVars(entity)
  if entity.classname == 'info_player_start' then
    local height = entity.origin:match('%S+$')
    entity.origin = table.concat({episode.x, episode.y, height}, ' ')
    entity.angle = episode.yaw
    entity.randomAngleRange = '0'
  end
  return entity
end

-- Left to itself, the engine ends an episode after a few minutes.
function api:hasEpisodeFinished()
  return false
end

custom_observations.decorate(api)
return api
