return function(x)
  if x < 0 then
    return -x
  end
  return x
end
