says: [passed the cap on partials]
