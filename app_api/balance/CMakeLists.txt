target_sources(rondo_app_api PRIVATE balancer.cpp partition.cpp)
